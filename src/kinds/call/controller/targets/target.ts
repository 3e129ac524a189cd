import type { Callable } from "../../../../frisbee/lifecycle.ts";
import type { KubeObject } from "../../../../kube/objects.ts";

/** What one job runs in: a pod, or a Frisbee Service, whose pod has the same name. */
export interface Target extends KubeObject {
  /** The index of the entry in `spec.services` that this target came from. */
  entry?: number;
  callable?: Callable;
}

/** Compares names with their numbers in numeric order, so that web-2 comes before web-10. */
export function byName(a: KubeObject, b: KubeObject): number {
  const padded = ({ metadata }: KubeObject): string =>
    metadata.name.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  return padded(a) < padded(b) ? -1 : 1;
}
