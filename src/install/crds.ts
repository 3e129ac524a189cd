import { awaitAll } from "../controller/await-all.ts";
import type { Kind } from "../kind.ts";
import { kinds } from "../kinds.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import type { CustomResourceDefinition, KubeObject } from "../kube/objects.ts";
import { definitions } from "../kube/resources.ts";
import type { CustomResource } from "../schema/custom-resource.ts";
import { structuralSchema } from "../schema/structural.ts";
import { InstallError } from "../terminal/errors.ts";
import { installAdmission } from "./admission.ts";
import { apisOf, definitionName, installLabels, isInstalledByMuster } from "./names.ts";
import { checkTakeOver } from "./take-over.ts";

/** `kubectl get muster` lists the kinds that `muster status` lists, which leaves out Templates and the records of jobs. */
function categoriesOf(api: CustomResource): string[] | undefined {
  return kinds.some((kind) => kind.api === api && kind.loadView) ? ["muster"] : undefined;
}

function definitionOf(api: CustomResource): CustomResourceDefinition {
  const { shortNames, schema, scale, columns } = api;
  const { apiVersion, kind, plural } = api.resource;
  const openAPIV3Schema = structuralSchema(schema);
  const hasPhase = openAPIV3Schema.properties?.status?.properties?.phase;
  const [group, name = ""] = apiVersion.split("/");
  const version = {
    name,
    served: true,
    storage: true,
    subresources: { status: {}, scale },
    additionalPrinterColumns: columns,
    selectableFields: hasPhase && [{ jsonPath: ".status.phase" }],
    schema: { openAPIV3Schema },
  };
  return {
    apiVersion: definitions.apiVersion,
    kind: definitions.kind,
    metadata: { name: `${plural}.${group}`, labels: installLabels },
    spec: {
      group,
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        shortNames,
        categories: categoriesOf(api),
      },
      scope: "Namespaced",
      versions: [version],
    },
  };
}

export function crds(chosen: readonly Kind[] = kinds): CustomResourceDefinition[] {
  return chosen.flatMap(apisOf).map(definitionOf);
}

async function waitUntilEstablished(client: Client, { metadata }: KubeObject): Promise<void> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await pause(50)) {
    const conditions = (await client.get(definitions, metadata))?.status?.conditions ?? [];
    if (conditions.some(({ type, status }) => type === "Established" && status === "True")) return;
    const clash = conditions.find(({ type, status }) => type === "NamesAccepted" && status === "False");
    if (clash) throw new InstallError(`the CRD ${metadata.name} is not served: ${clash.message}`);
  }
  throw new InstallError(`the API server has not begun to serve the CRD ${metadata.name} after 60 s`);
}

/**
 * Adds to a CRD the old versions that objects are still stored in, since the API server does not allow
 * dropping them.
 */
function withStoredVersions(
  wanted: CustomResourceDefinition,
  found: CustomResourceDefinition | undefined,
): CustomResourceDefinition {
  const { versions } = wanted.spec;
  const isKept = (name: string): boolean =>
    !!found?.status?.storedVersions?.includes(name) && name !== versions[0]?.name;
  const kept = (found?.spec.versions ?? []).filter(({ name }) => isKept(name));
  return {
    ...wanted,
    spec: {
      ...wanted.spec,
      versions: [...versions, ...kept.map((version) => ({ ...version, storage: false }))],
    },
  };
}

/**
 * Applies a CRD. One that another operator installed is replaced instead, because an apply would keep its
 * conversion webhook.
 */
function write(
  client: Client,
  wanted: CustomResourceDefinition,
  found: CustomResourceDefinition | undefined,
): Promise<CustomResourceDefinition> {
  const crd = withStoredVersions(wanted, found);
  if (!found || isInstalledByMuster(found)) return client.apply(definitions, crd);
  return client.replace(definitions, {
    ...crd,
    metadata: { ...crd.metadata, resourceVersion: found.metadata.resourceVersion },
  });
}

/** The optional kinds whose CRDs another operator installed. They are left alone, unless the user asks to take them over. */
export async function foreignKinds(client: Client, chosen: readonly Kind[]): Promise<Kind[]> {
  const optional = chosen.filter(({ isOptional }) => isOptional);
  const found = await awaitAll(
    optional.map(({ api }) =>
      client.get(definitions, { name: definitionName(api.resource) }, { metadataOnly: true }),
    ),
  );
  return optional.filter((_, index) => found[index] && !isInstalledByMuster(found[index]));
}

/** Creates or updates the CRDs, and resolves with their names once they are served. */
export async function installCrds(
  client: Client,
  { takeOver = false, controllers = kinds }: { takeOver?: boolean; controllers?: readonly Kind[] },
): Promise<string[]> {
  const steps = await awaitAll(
    controllers.flatMap((kind) =>
      apisOf(kind).map(async (api) => {
        const wanted = definitionOf(api);
        return { kind, api, wanted, found: await client.get(definitions, wanted.metadata) };
      }),
    ),
  );
  for (const { kind, api, found } of steps) {
    if (!found || isInstalledByMuster(found)) continue;
    if (!takeOver)
      throw new InstallError(
        `the CRD ${found.metadata.name} was not installed by Muster; stop its operator, then replace it with --take-over, or leave it out with --controllers`,
      );
    await checkTakeOver(client, kind.upstream, api, found);
  }
  await awaitAll(
    steps.map(async ({ kind, api, wanted, found }) => {
      // The policies are installed before the CRD, so that no object is stored without passing them.
      if (api === kind.api) await installAdmission(client, kind);
      await waitUntilEstablished(client, await write(client, wanted, found));
    }),
  );
  return steps.map(({ wanted }) => wanted.metadata.name);
}
