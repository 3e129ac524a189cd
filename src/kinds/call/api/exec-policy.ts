import { pods } from "../../../kube/resources.ts";
import type { AdmissionPolicy } from "../../../schema/admission.ts";
import { needsRight, policySpec } from "../../../schema/admission.ts";
import { calls } from "./call.ts";
import { execPolicyName } from "./names.ts";
import { execFields } from "./spec.ts";

const applies = execFields.map((field) => `has(object.spec.${field})`).join(" || ");

const spec = policySpec(calls, { applies }, [
  needsRight(
    { verb: "create", resource: pods, subresource: "exec" },
    "a Call with selector, miniCluster or command needs the right to create pods/exec in its namespace, as does one with env",
  ),
]);

/**
 * The policy that admits a Call that can run any command in any pod only if its author has the right to
 * `pods/exec`.
 */
export const execPolicy: AdmissionPolicy = { name: execPolicyName, spec };
