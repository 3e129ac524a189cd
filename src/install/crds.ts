import { awaitAll } from "../controller/await-all.ts";
import { type ControllerName, controllerNames } from "../controller/election/lease-name.ts";
import { calls } from "../kinds/call/api/call.ts";
import { installPolicy } from "../kinds/call/api/exec-policy.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import type { Definition, KubeObject } from "../kube/objects.ts";
import { definitions } from "../kube/resources.ts";
import type { CustomResource } from "../schema/custom-resource.ts";
import { structuralSchema } from "../schema/structural.ts";
import { InstallError, isOurs, ourLabels } from "./ownership.ts";
import { parts } from "./parts.ts";
import { checkTakeOver } from "./take-over.ts";

function definitionOf({
  resource: { apiVersion, kind, plural },
  shortNames,
  schema,
  scale,
  columns,
}: CustomResource): Definition {
  const [group, name = ""] = apiVersion.split("/");
  const version = {
    name,
    served: true,
    storage: true,
    subresources: { status: {}, scale },
    additionalPrinterColumns: columns,
    schema: { openAPIV3Schema: structuralSchema(schema) },
  };
  return {
    apiVersion: definitions.apiVersion,
    kind: definitions.kind,
    metadata: { name: `${plural}.${group}`, labels: ourLabels },
    spec: {
      group,
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames },
      scope: "Namespaced",
      versions: [version],
    },
  };
}

export function crds(controllers: readonly ControllerName[] = controllerNames): Definition[] {
  return controllers.flatMap((name) => parts[name].kinds).map(definitionOf);
}

async function established(client: Client, { metadata }: KubeObject): Promise<void> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await pause(50)) {
    const conditions = (await client.get(definitions, metadata))?.status?.conditions ?? [];
    if (conditions.some(({ type, status }) => type === "Established" && status === "True")) return;
    const clash = conditions.find(({ type, status }) => type === "NamesAccepted" && status === "False");
    if (clash) throw new InstallError(`the CRD ${metadata.name} is not served: ${clash.message}`);
  }
  throw new InstallError(`the API server has not begun to serve the CRD ${metadata.name} after 60 s`);
}

/** A version that objects are still stored in cannot be dropped. */
function keepingStored(wanted: Definition, found: Definition | undefined): Definition {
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

/** Another's CRD is replaced, since applying would keep its conversion webhook. */
function write(client: Client, wanted: Definition, found: Definition | undefined): Promise<Definition> {
  const crd = keepingStored(wanted, found);
  if (!found || isOurs(found)) return client.apply(definitions, crd);
  return client.replace(definitions, {
    ...crd,
    metadata: { ...crd.metadata, resourceVersion: found.metadata.resourceVersion },
  });
}

/** Creates or updates the CRDs, and resolves with their names once they are served. */
export async function installCrds(
  client: Client,
  {
    takeOver = false,
    controllers = controllerNames,
  }: { takeOver?: boolean; controllers?: readonly ControllerName[] },
): Promise<string[]> {
  const steps = await awaitAll(
    controllers.flatMap((controller) =>
      parts[controller].kinds.map(async (kind) => {
        const wanted = definitionOf(kind);
        return { controller, kind, wanted, found: await client.get(definitions, wanted.metadata) };
      }),
    ),
  );
  for (const { controller, kind, found } of steps) {
    if (!found || isOurs(found)) continue;
    if (!takeOver)
      throw new InstallError(
        `the CRD ${found.metadata.name} was not installed by Muster; stop its operator, then replace it with --take-over, or leave it out with --controllers`,
      );
    await checkTakeOver(client, controller, kind, found);
  }
  await awaitAll(
    steps.map(async ({ kind, wanted, found }) => {
      // No Call may be stored that the policy has not seen.
      if (kind.resource === calls) await installPolicy(client);
      await established(client, await write(client, wanted, found));
    }),
  );
  return steps.map(({ wanted }) => wanted.metadata.name);
}
