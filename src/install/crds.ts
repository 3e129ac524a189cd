import { type ControllerName, controllerNames } from "../api/controllers.ts";
import { calls } from "../api/frisbee/call.ts";
import type { Kind } from "../api/kind.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import type { KubeObject, Unstructured } from "../kube/objects.ts";
import { resource } from "../kube/resources.ts";
import { together } from "../runtime/together.ts";
import { parts } from "./parts.ts";
import { installPolicy } from "./policy.ts";
import { structuralSchema } from "./structural.ts";

type Definition = Unstructured & {
  status?: { conditions?: { type: string; status: string; message?: string }[] | null };
};

export const definitions = resource<Definition>("apiextensions.k8s.io/v1", "CustomResourceDefinition");

const managedBy = "app.kubernetes.io/managed-by";

/** The cluster's state rules the installation out. The message names the remedy. */
class InstallError extends Error {}

function definitionOf({
  resource: { apiVersion, kind, plural },
  shortNames,
  schema,
  scale,
  columns,
}: Kind): Definition {
  const [group, name] = apiVersion.split("/");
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
    metadata: { name: `${plural}.${group}`, labels: { [managedBy]: "muster" } },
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

/** Creates or updates the CRDs, and resolves with their names once they are served. */
export async function installCrds(
  client: Client,
  { takeOver = false, controllers }: { takeOver?: boolean; controllers?: ControllerName[] },
): Promise<string[]> {
  const wanted = crds(controllers);
  const found = await Promise.all(wanted.map(({ metadata }) => client.get(definitions, metadata)));
  const foreign = found.find((crd) => crd && crd.metadata.labels?.[managedBy] !== "muster");
  if (foreign && !takeOver) {
    throw new InstallError(
      `the CRD ${foreign.metadata.name} was not installed by Muster; stop its operator, then replace it with --take-over, or leave it out with --controllers`,
    );
  }
  const install = async (crd: Definition): Promise<void> => {
    // No Call may be stored that the policy has not seen.
    if (crd.metadata.name.startsWith(`${calls.plural}.`)) await installPolicy(client);
    await established(client, await client.apply(definitions, crd));
  };
  await together(wanted.map(install));
  return wanted.map(({ metadata }) => metadata.name);
}
