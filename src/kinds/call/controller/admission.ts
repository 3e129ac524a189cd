import { admissionBindings, admissionPolicies } from "../../../kube/resources.ts";
import { policyDelayMs } from "../../../schema/admission.ts";
import { execPolicyName } from "../api/names.ts";
import { execFields } from "../api/spec.ts";
import type { Pass } from "./context.ts";
import { FieldError } from "./errors.ts";

/**
 * Throws for a Call that can exec into any pod, unless the exec policy was in force when the Call was
 * created. Only then has the API server checked its author's permission.
 */
export async function checkAdmitted({ client, call, compiled, options }: Pass): Promise<void> {
  const field = execFields.find((name) => compiled.spec[name]);
  if (!options.actsForOthers || !field) return;
  for (const kind of [admissionPolicies, admissionBindings]) {
    const installed = await client.get(kind, { name: execPolicyName });
    const inForceAt = Date.parse(installed?.metadata.creationTimestamp ?? "") + policyDelayMs;
    if (inForceAt <= Date.parse(call.metadata.creationTimestamp ?? "")) continue;
    const [state, remedy] = installed
      ? ["is newer than this Call", ""]
      : ["is missing", "run `muster install`, then "];
    throw new FieldError(
      `spec.${field}`,
      `the ${kind.kind} ${execPolicyName} ${state}, so its author's right to exec was not checked; ${remedy}create the Call again`,
    );
  }
}
