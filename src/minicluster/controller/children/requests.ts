import type { Container, PodSpec } from "../../../kube/objects.ts";
import { quantityValue } from "../../../schema/fields.ts";

/** The requests of a container or a pod. Kubernetes takes the limit for a request that is missing. */
function statedBy({ resources }: Pick<Container, "resources">): Record<string, string> {
  return { ...resources?.limits, ...resources?.requests };
}

/** How much of each resource the scheduler sets aside for a pod, in thousandths of that resource's unit. */
export function milliRequestsOf(pod: PodSpec): Record<string, number> {
  const { containers, initContainers = [] } = pod;
  const totalOf = (name: string): number => {
    const amountOf = (holder: Pick<Container, "resources">): number =>
      Math.round(quantityValue(statedBy(holder)[name] ?? 0) * 1000);
    // A sidecar runs beside everything that starts after it, and any other init container ends before the next starts.
    let [running, peak] = [0, 0];
    for (const container of [...initContainers, ...containers]) {
      peak = Math.max(peak, running + amountOf(container));
      if (container.restartPolicy || containers.includes(container)) running += amountOf(container);
    }
    return amountOf(pod) || peak;
  };
  const names = [pod, ...initContainers, ...containers].flatMap((holder) => Object.keys(statedBy(holder)));
  return Object.fromEntries(names.map((name) => [name, totalOf(name)]));
}
