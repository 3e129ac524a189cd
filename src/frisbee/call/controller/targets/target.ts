import type { KubeObject } from "../../../../kube/objects.ts";
import type { Callable } from "../../../lifecycle.ts";

/** What one job runs in: a pod, or a Frisbee Service, whose pod has the same name. */
export interface Target extends KubeObject {
  /** The index of the entry in `spec.services` that this target came from. */
  entry?: number;
  callable?: Callable;
}
