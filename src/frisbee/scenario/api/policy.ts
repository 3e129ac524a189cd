import { batches } from "../../../infinispan/api/batch.ts";
import { pods } from "../../../kube/resources.ts";
import { miniClusters } from "../../../minicluster/api/minicluster.ts";
import type { AdmissionPolicy } from "../../../schema/admission.ts";
import { changesAnnotation, needsRight, policySpec } from "../../../schema/admission.ts";
import { execFields } from "../../call/api/spec.ts";
import { faultPolicies } from "../../chaos/api/policy.ts";
import type { Action } from "./spec.ts";
import { resumeAnnotation, scenarios } from "./status.ts";

/** The policies that keep a Scenario's author from gaining, through its actions, a right that they lack. */

export const stepsPolicyName = "muster-scenario-steps";

/** Resuming runs the actions again, so it needs the same rights as creating them. */
const isChanged = `object.spec != oldObject.spec || ${changesAnnotation(resumeAnnotation)}`;

const anyAction = (test: string): string => `object.spec.actions.exists(a, ${test})`;

/** `matrix` and `use` put variables into a Call's environment, and `matrix` can set any of its fields. */
const needsExec = anyAction(
  `has(a.call) && (has(a.matrix) || has(a.use) || ${execFields.map((field) => `has(a.call.${field})`).join(" || ")})`,
);

const checks = [
  needsRight(
    { verb: "create", resource: pods, subresource: "exec", unless: `!${needsExec}` },
    "a Scenario with a Call that has selector, miniCluster, command, env, stdin, matrix or use needs the right to create pods/exec in its namespace",
  ),
  ...[miniClusters, batches].map((resource) =>
    needsRight(
      { verb: "create", resource, unless: `!${anyAction(`a.action == '${resource.kind}'`)}` },
      `a Scenario with a ${resource.kind} needs the right to create ${resource.plural} in its namespace`,
    ),
  ),
];

export const scenarioPolicies: AdmissionPolicy[] = [
  { name: stepsPolicyName, spec: policySpec(scenarios, { applies: "has(object.spec)", isChanged }, checks) },
  ...faultPolicies(scenarios, { applies: anyAction("has(a.chaos) || has(a.cascade)"), isChanged }),
];

/** Whether the policy on Calls, MiniClusters and Batches checks the author's rights because of this action. */
export function isGuarded({ call, matrix, use, minicluster, batch }: Action): boolean {
  return !!(
    minicluster ??
    batch ??
    (call && (matrix ?? use ?? execFields.some((field) => call[field] !== undefined)))
  );
}
