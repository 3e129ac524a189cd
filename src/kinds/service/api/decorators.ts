import { messageOf } from "../../../kube/errors.ts";
import type { PodSpec } from "../../../kube/objects.ts";
import type { Problem } from "../../../schema/rules.ts";
import type { ServiceSpec } from "./service.ts";
import { setField } from "./set-field.ts";

/** Applies a Service's decorators to its pod's spec. `podSpec` is usable only if `problems` is empty. */
export function decorate({ decorators = {}, ...fields }: ServiceSpec): {
  podSpec: PodSpec;
  problems: Problem[];
} {
  const podSpec = structuredClone(fields);
  delete podSpec.callables;
  const problems: Problem[] = [];
  const addProblem = (message: string, ...path: Problem["path"]): number =>
    problems.push({ path: ["spec", "decorators", ...path], message });
  if (decorators.telemetry?.length)
    addProblem("is unsupported: it needs Frisbee's Templates; add the sidecar to containers", "telemetry");
  if (decorators.ingressPort)
    addProblem(
      "is unsupported: it needs Frisbee's configuration; create the Ingress yourself",
      "ingressPort",
    );
  for (const [index, { field, value }] of decorators.setFields?.entries() ?? []) {
    try {
      setField(podSpec, field, value);
    } catch (error) {
      addProblem(`${field} ${messageOf(error)}`, "setFields", index);
    }
  }
  return { podSpec: { ...podSpec, restartPolicy: "Never" }, problems };
}
