import { execFields } from "../api/frisbee/call-spec.ts";
import { execPolicyName, policyDelayMs } from "../api/frisbee/names.ts";
import { admissionBindings, admissionPolicies } from "../kube/resources.ts";
import type { Pass } from "./context.ts";
import { Refusal } from "./halts.ts";

/** Refuses a Call that reaches into any pod, unless the API server has checked that its author may. */
export async function checkAdmitted({ client, call, program, actsForOthers }: Pass): Promise<void> {
  const field = execFields.find((name) => program.spec[name]);
  if (!actsForOthers || !field) return;
  for (const kind of [admissionPolicies, admissionBindings]) {
    const guard = await client.get(kind, { name: execPolicyName });
    const inForceAt = Date.parse(guard?.metadata.creationTimestamp ?? "") + policyDelayMs;
    if (inForceAt <= Date.parse(call.metadata.creationTimestamp ?? "")) continue;
    const [state, remedy] = guard
      ? ["is newer than this Call", ""]
      : ["is missing", "run `muster install`, then "];
    throw new Refusal(
      `spec.${field}: the ${kind.kind} ${execPolicyName} ${state}, so its author's right to exec was not checked; ${remedy}create the Call again`,
    );
  }
}
