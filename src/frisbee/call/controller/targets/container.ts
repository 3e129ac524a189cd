import {
  containerStatuses,
  describeEnd,
  describeWait,
  hasCondition,
  hasEnded,
} from "../../../../controller/pods.ts";
import type { Pod } from "../../../../kube/objects.ts";
import type { CallSpec } from "../../api/spec.ts";

/** The name of the container in which `spec.command` runs. */
export function containerFor({ container, miniCluster }: CallSpec, { metadata, spec }: Pod): string {
  const names = spec?.containers.map(({ name }) => name) ?? [];
  const preferred = metadata.annotations?.["kubectl.kubernetes.io/default-container"] ?? "";
  return container ?? miniCluster?.name ?? (names.includes(preferred) ? preferred : (names[0] ?? ""));
}

function whyNotReady(pod: Pod): { message: string; isFinal: false } | undefined {
  if (hasCondition(pod, "Ready")) return undefined;
  return { message: `waiting for the pod ${pod.metadata.name} to be Ready`, isFinal: false };
}

/**
 * Says why a command cannot run in a container now, and whether that is permanent. Returns `undefined` if it
 * can run.
 */
export function whyCannotExec(
  pod: Pod,
  container: string,
  mustBeReady = false,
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
  const { running, terminated } = seen?.state ?? {};
  if (running) return mustBeReady ? whyNotReady(pod) : undefined;
  if (seen && terminated && spec?.restartPolicy === "Never") return final(`has ended: ${describeEnd(seen)}`);
  const cause = seen && terminated ? describeEnd(seen) : describeWait(pod);
  return { message: `waiting for the pod ${metadata.name}: ${cause}`, isFinal: false };
}
