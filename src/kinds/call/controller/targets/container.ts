import { containerStatuses, describeEnd, describeWait, hasEnded } from "../../../../controller/pods.ts";
import type { Pod } from "../../../../kube/objects.ts";
import type { CallSpec } from "../../api/spec.ts";

/** The name of the container in which `spec.command` runs. */
export function containerFor({ container, miniCluster }: CallSpec, { metadata, spec }: Pod): string {
  const names = spec?.containers.map(({ name }) => name) ?? [];
  const preferred = metadata.annotations?.["kubectl.kubernetes.io/default-container"] ?? "";
  return container ?? miniCluster?.name ?? (names.includes(preferred) ? preferred : (names[0] ?? ""));
}

/**
 * Says why a command cannot run in a container now, and whether that is permanent. Returns `undefined` if it
 * can run.
 */
export function whyCannotExec(
  pod: Pod,
  container: string,
): { message: string; isFinal: boolean } | undefined {
  const { metadata, spec } = pod;
  const final = (what: string): { message: string; isFinal: true } => ({
    message: `the pod ${metadata.name} ${what}`,
    isFinal: true,
  });
  const names = [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])].map(({ name }) => name);
  if (!names.includes(container)) return final(`has no container ${container}; it has ${names.join(", ")}`);
  const seen = containerStatuses(pod).find(({ name }) => name === container);
  if (metadata.deletionTimestamp) return final("is being deleted");
  if (hasEnded(pod)) return final("has ended");
  if (seen?.state?.running) return undefined;
  if (seen?.state?.terminated && spec?.restartPolicy === "Never")
    return final(`has ended: ${describeEnd(seen)}`);
  const cause = seen?.state?.terminated ? describeEnd(seen) : describeWait(pod);
  return { message: `waiting for the pod ${metadata.name}: ${cause}`, isFinal: false };
}
