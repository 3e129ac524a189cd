import { execPolicyName, policyDelayMs } from "../../../frisbee/names.ts";
import { ourLabels } from "../../../install/ownership.ts";
import { pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import type { Unstructured } from "../../../kube/objects.ts";
import { admissionBindings, admissionPolicies, type Resource } from "../../../kube/resources.ts";
import { calls } from "./call.ts";
import { execFields } from "./spec.ts";

function guard({ apiVersion, kind }: Resource, spec: object): Unstructured {
  return { apiVersion, kind, metadata: { name: execPolicyName, labels: ourLabels }, spec };
}

const policy = guard(admissionPolicies, {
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
});

const binding = guard(admissionBindings, { policyName: execPolicyName, validationActions: ["Deny"] });

/** Admits a Call that could run anything in any pod only from someone who may do that already. */
export const execPolicy = [policy, binding];

/** Resolves once the policy is in force, and old enough for the operator to trust it with a new Call. */
export async function installPolicy(client: Client): Promise<void> {
  const [hadPolicy, hadBinding] = await Promise.all(
    [admissionPolicies, admissionBindings].map((kind) => client.get(kind, policy.metadata)),
  );
  await client.apply(admissionPolicies, policy);
  await client.apply(admissionBindings, binding);
  if (!hadPolicy || !hadBinding) await pause(policyDelayMs);
}
