import type { Child } from "../../../controller/children.ts";
import type { PodSpec, Unstructured } from "../../../kube/objects.ts";
import { podGroups } from "../../api/pod-groups.ts";
import type { Plan } from "../../plan/plan.ts";
import { childMetadata } from "./metadata.ts";
import { podTemplate } from "./pod-template.ts";
import { milliRequestsOf } from "./requests.ts";

/** What this many pods request together. A gang scheduler needs it to tell whether the gang can ever fit its queue. */
function resourcesOf(pod: PodSpec, count: number): Record<string, string> | undefined {
  const totals = Object.entries(milliRequestsOf(pod)).map(([name, milli]) => {
    const quantity = milli % 1000 ? `${milli * count}m` : String((milli / 1000) * count);
    return [name, quantity] as const;
  });
  return totals.length > 0 ? Object.fromEntries(totals) : undefined;
}

/** The PodGroup for the gang scheduler, if the spec asks for gang scheduling. */
export function podGroup(plan: Plan): Child<Unstructured> | undefined {
  const { gang } = plan.spec;
  if (!gang) return undefined;
  const pod = podTemplate(plan).spec as PodSpec;
  const minMember = Math.min(plan.quorum, plan.size);
  const spec = {
    minMember,
    minResources: resourcesOf(pod, minMember),
    queue: gang.queue || undefined,
    // Volcano orders and preempts gangs by the PodGroup's priority. Coscheduling goes by the pods'.
    priorityClassName: gang.scheduler === "volcano" ? pod.priorityClassName : undefined,
  };
  return {
    kind: podGroups[gang.scheduler],
    object: { metadata: childMetadata(plan, plan.name), spec },
    installHint: "install that scheduler",
  };
}
