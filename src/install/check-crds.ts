import type { Logger } from "../controller/environment.ts";
import type { Kind } from "../kind.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus, ignoring, messageOf } from "../kube/errors.ts";
import { definitions } from "../kube/resources.ts";
import { InstallError } from "../terminal/errors.ts";
import { apisOf, definitionName, isInstalledByMuster } from "./names.ts";

/**
 * Throws unless the cluster serves the kinds from Muster's own CRDs. An upstream CRD would prune the status fields that
 * prevent reruns.
 */
export async function checkCrds(
  client: Client,
  chosen: readonly Kind[],
  namespace: string | undefined,
): Promise<void> {
  for (const { resource } of chosen.flatMap(apisOf)) {
    await client.pages(resource, { namespace, fieldSelector: "metadata.name=-", metadataOnly: true }).next();
    const name = definitionName(resource);
    const crd = await client.get(definitions, { name }, { metadataOnly: true }).catch(ignoring(403));
    if (crd && !isInstalledByMuster(crd))
      throw new InstallError(
        `the CRD ${name} was not installed by Muster; replace it with \`muster install --take-over\`, or leave it out with --controllers`,
      );
  }
}

/** The kinds that an operator can serve. It passes over an optional kind that fails `checkCrds`, and throws for any other. */
export async function servableKinds(
  client: Client,
  chosen: readonly Kind[],
  namespace: string | undefined,
  log: Logger,
): Promise<Kind[]> {
  const controllers = chosen.filter(({ loadController }) => loadController);
  const canDoWithout = controllers.some(({ isOptional }) => !isOptional);
  const served: Kind[] = [];
  for (const kind of controllers) {
    try {
      await checkCrds(client, [kind], namespace);
      served.push(kind);
    } catch (error) {
      if (!kind.isOptional || !canDoWithout || !(error instanceof InstallError || hasStatus(error, 403, 404)))
        throw error;
      log.warn({ controller: kind.name, error: messageOf(error) }, "controller passed over");
    }
  }
  if (served.length === 0) throw new InstallError("none of the kinds in --controllers has a controller");
  return served;
}
