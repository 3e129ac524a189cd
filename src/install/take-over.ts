import { hasEnded } from "../controller/pods.ts";
import type { Upstream } from "../kind.ts";
import type { Client } from "../kube/client.ts";
import { type CustomResourceDefinition, keyOf, type PodSpec } from "../kube/objects.ts";
import { deployments, leases, pods } from "../kube/resources.ts";
import type { OpenApi } from "../schema/core.ts";
import type { CustomResource } from "../schema/custom-resource.ts";
import { structuralSchema } from "../schema/structural.ts";
import { InstallError } from "../terminal/errors.ts";

/**
 * Looks for a Deployment, a pod or a held Lease of the upstream operator, and names the first that it finds.
 */
async function findRunningUpstream(client: Client, { image, lease }: Upstream): Promise<string | undefined> {
  const runsIt = (spec: PodSpec | undefined): boolean =>
    !!spec?.containers.some((container) => image.test(container.image ?? ""));
  const deployment = (await client.list(deployments)).find(
    ({ spec }) => spec?.replicas !== 0 && runsIt(spec?.template.spec),
  );
  if (deployment) return `the Deployment ${keyOf(deployment)}`;
  for await (const { items } of client.pages(pods, {})) {
    const pod = items.find((each) => !hasEnded(each) && runsIt(each.spec));
    if (pod) return `the pod ${keyOf(pod)}`;
  }
  const held = (lease ? await client.list(leases, { fieldSelector: `metadata.name=${lease}` }) : []).find(
    ({ spec }) =>
      spec?.holderIdentity &&
      Date.parse(spec.renewTime ?? "") + (spec.leaseDurationSeconds ?? 0) * 1000 > Date.now(),
  );
  return held && `the holder of the Lease ${keyOf(held)}`;
}

/** The paths in a value that the API server would prune under a schema. */
function prunedPaths(value: unknown, schema: OpenApi | undefined, path: string): string[] {
  if (!schema) return [path];
  if (typeof value !== "object" || !value || schema["x-kubernetes-preserve-unknown-fields"]) return [];
  if (Array.isArray(value))
    return value.flatMap((item, index) => prunedPaths(item, schema.items, `${path}[${index}]`));
  const anyField = typeof schema.additionalProperties === "object" ? schema.additionalProperties : undefined;
  return Object.entries(value).flatMap(([name, child]) =>
    prunedPaths(child, schema.properties?.[name] ?? anyField, `${path}.${name}`),
  );
}

/** Fails if replacing upstream's CRD could run something twice, or would drop a field of a stored object. */
export async function checkTakeOver(
  client: Client,
  upstream: Upstream | undefined,
  { resource, schema }: CustomResource,
  found: CustomResourceDefinition,
): Promise<void> {
  const running = upstream && (await findRunningUpstream(client, upstream));
  if (running)
    throw new InstallError(
      `${upstream.name} still runs, as ${running}, so work could run twice; stop it, but keep its CRDs`,
    );
  const { properties } = structuralSchema(schema);
  const stored = found.spec.versions.find(({ storage }) => storage)?.name;
  const apiVersion = resource.apiVersion.replace(/[^/]+$/, stored ?? "$&");
  for (const object of await client.list({ ...resource, apiVersion })) {
    const fields = Object.entries(object).filter(([name]) => name === "spec" || name === "status");
    const lost = fields.flatMap(([name, value]) => prunedPaths(value, properties?.[name], name));
    if (lost.length > 0)
      throw new InstallError(
        `the ${resource.kind} ${keyOf(object)} would lose ${lost.slice(0, 5).join(", ")}, which Muster does not know; save and delete it first`,
      );
  }
}
