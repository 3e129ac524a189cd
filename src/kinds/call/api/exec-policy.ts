import type { AdmissionPolicy } from "../../../schema/admission.ts";
import { calls } from "./call.ts";
import { execPolicyName } from "./names.ts";
import { execFields } from "./spec.ts";

const spec = {
  failurePolicy: "Fail",
  matchConstraints: {
    resourceRules: [
      {
        apiGroups: [calls.apiVersion.split("/")[0]],
        apiVersions: ["*"],
        operations: ["CREATE", "UPDATE"],
        resources: [calls.plural],
      },
    ],
  },
  matchConditions: [
    {
      name: "reaches-any-pod",
      expression: execFields.map((field) => `has(object.spec.${field})`).join(" || "),
    },
    { name: "spec-is-new", expression: "oldObject == null || object.spec != oldObject.spec" },
  ],
  validations: [
    {
      expression:
        "authorizer.group('').resource('pods').subresource('exec').namespace(request.namespace).check('create').allowed()",
      reason: "Forbidden",
      message:
        "a Call with selector, miniCluster or command needs the right to create pods/exec in its namespace",
    },
  ],
};

/**
 * The policy that admits a Call that can run any command in any pod only if its author has the right to
 * `pods/exec`.
 */
export const execPolicy: AdmissionPolicy = { name: execPolicyName, spec };
