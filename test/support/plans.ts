import { spec as schema } from "../../src/minicluster/api/minicluster.ts";
import { planFor } from "../../src/minicluster/plan/plan.ts";

/** The plan of a MiniCluster that is not stored, with one container unless the spec has its own. */
export function planOf(spec = {}, name = "c", known = {}) {
  const parsed = schema.parse({ containers: [{ image: "app", command: "true" }], ...spec });
  return planFor({ metadata: { name, namespace: "default" }, spec: parsed }, known);
}
