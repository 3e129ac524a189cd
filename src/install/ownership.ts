import type { ControllerName } from "../controller/election/lease-name.ts";
import type { Client } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { KubeObject } from "../kube/objects.ts";
import { definitions } from "../kube/resources.ts";
import { definitionName, parts } from "./parts.ts";

/** The cluster's state rules the installation out. The message names the remedy. */
export class InstallError extends Error {}

const partOf = "app.kubernetes.io/part-of";

export const managedBy = "app.kubernetes.io/managed-by";

/** Helm puts its own name in `managed-by`. */
export const ourLabels = { [partOf]: "muster", [managedBy]: "muster" };

export function isOurs({ metadata }: KubeObject): boolean {
  return metadata.labels?.[partOf] === "muster";
}

/** Fails unless the kinds are served, and by our CRDs: upstream's would drop the part of status that prevents reruns. */
export async function checkCrds(
  client: Client,
  controllers: ControllerName[],
  namespace: string | undefined,
): Promise<void> {
  for (const { resource } of controllers.flatMap((name) => parts[name].kinds)) {
    await client.pages(resource, { namespace, fieldSelector: "metadata.name=-", metadataOnly: true }).next();
    const name = definitionName(resource);
    const crd = await client.get(definitions, { name }, { metadataOnly: true }).catch(ignoring(403));
    if (crd && !isOurs(crd))
      throw new InstallError(
        `the CRD ${name} was not installed by Muster; replace it with \`muster install --take-over\`, or leave it out with --controllers`,
      );
  }
}
