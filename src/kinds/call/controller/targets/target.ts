import type { Callable } from "../../../../frisbee/lifecycle.ts";
import type { KubeObject } from "../../../../kube/objects.ts";

/** A pod, or a Service, whose pod has its name. */
export interface Target extends KubeObject {
  /** Its position in `services`. */
  entry?: number;
  callable?: Callable;
}

/** Puts web-2 before web-10. */
export function byName(a: KubeObject, b: KubeObject): number {
  const padded = ({ metadata }: KubeObject): string =>
    metadata.name.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  return padded(a) < padded(b) ? -1 : 1;
}
