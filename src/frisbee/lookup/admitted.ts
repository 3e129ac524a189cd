import type { Setup } from "../../controller/reconciler.ts";
import type { KubeObject } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resources.ts";
import { admissionBindings, admissionPolicies } from "../../kube/resources.ts";
import { policyDelayMs } from "../../schema/admission.ts";
import { FieldError } from "../errors.ts";

/**
 * A field of a spec that makes the operator use its own rights, and the policy that checks that the author has those
 * rights too.
 */
export interface Guarded {
  field: string;
  policy: string;
  /** What the author must be allowed to do, as in "exec". */
  right: string;
}

/** Whether a policy, a binding or a CRD was already in force when the API server admitted the object. */
export function wasInForce(installed: KubeObject | undefined, { metadata }: KubeObject): boolean {
  const inForceAt = Date.parse(installed?.metadata.creationTimestamp ?? "") + policyDelayMs;
  return inForceAt <= Date.parse(metadata.creationTimestamp ?? "");
}

/**
 * Throws unless the policy was in force when the object was created. Only then has the API server checked its
 * author's permission.
 */
export async function checkPolicyApplied(
  { client, options }: Pick<Setup, "client" | "options">,
  { kind }: Resource,
  object: KubeObject,
  { field, policy, right }: Guarded,
): Promise<void> {
  if (!options.actsForOthers) return;
  for (const resource of [admissionPolicies, admissionBindings]) {
    const installed = await client.get(resource, { name: policy });
    if (wasInForce(installed, object)) continue;
    const [state, remedy] = installed
      ? [`is newer than this ${kind}`, ""]
      : ["is missing", "run `muster install`, then "];
    throw new FieldError(
      field,
      `the ${resource.kind} ${policy} ${state}, so its author's right to ${right} was not checked; ${remedy}create the ${kind} again`,
    );
  }
}
