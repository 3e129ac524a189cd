import type { Kind } from "../kinds/kind.ts";
import type { Client } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { KubeObject } from "../kube/objects.ts";
import { groupOf } from "../kube/rbac.ts";
import type { Resource } from "../kube/resources.ts";
import { definitions } from "../kube/resources.ts";
import type { CustomResource } from "../schema/custom-resource.ts";

/** The cluster's state rules the installation out. The message names the remedy. */
export class InstallError extends Error {}

const partOf = "app.kubernetes.io/part-of";

export const managedBy = "app.kubernetes.io/managed-by";

/** Helm puts its own name in `managed-by`. */
export const ourLabels = { [partOf]: "muster", [managedBy]: "muster" };

export function isOurs({ metadata }: KubeObject): boolean {
  return metadata.labels?.[partOf] === "muster";
}

/** The custom resources of a kind, each of which has a CRD. */
export function apisOf({ api, childApis }: Kind): CustomResource[] {
  return [api, ...childApis];
}

export function definitionName(resource: Resource): string {
  return `${resource.plural}.${groupOf(resource)}`;
}

/** Fails unless the kinds are served, and by our CRDs: upstream's would drop the part of status that prevents reruns. */
export async function checkCrds(
  client: Client,
  chosen: readonly Kind[],
  namespace: string | undefined,
): Promise<void> {
  for (const { resource } of chosen.flatMap(apisOf)) {
    await client.pages(resource, { namespace, fieldSelector: "metadata.name=-", metadataOnly: true }).next();
    const name = definitionName(resource);
    const crd = await client.get(definitions, { name }, { metadataOnly: true }).catch(ignoring(403));
    if (crd && !isOurs(crd))
      throw new InstallError(
        `the CRD ${name} was not installed by Muster; replace it with \`muster install --take-over\`, or leave it out with --controllers`,
      );
  }
}
