import { checkPolicyApplied } from "../../../frisbee/admitted.ts";
import { calls } from "../api/call.ts";
import { execPolicyName } from "../api/names.ts";
import { execFields } from "../api/spec.ts";
import type { Pass } from "./context.ts";

/** Throws for a Call that can run any command in any pod, unless its author's right to exec was checked. */
export async function checkAdmitted(pass: Pass): Promise<void> {
  const field = execFields.find((name) => pass.compiled.spec[name]);
  if (!field) return;
  await checkPolicyApplied(pass, calls, pass.call, {
    field: `spec.${field}`,
    policy: execPolicyName,
    right: "exec",
  });
}
