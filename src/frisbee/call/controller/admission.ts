import { timestamp } from "../../../kube/objects.ts";
import { admissionBindings, admissionPolicies } from "../../../kube/resources.ts";
import { checkPolicyApplied, wasInForce } from "../../lookup/admitted.ts";
import { calls } from "../api/call.ts";
import { admittedAnnotation, execPolicyName } from "../api/names.ts";
import { execFields } from "../api/spec.ts";
import type { CallPass } from "./context.ts";

function execFieldOf({ compiled }: CallPass): string | undefined {
  return execFields.find((name) => compiled.spec[name] !== undefined);
}

/** Throws for a Call that can run any command in any pod, unless its author's right to exec was checked. */
export async function checkAdmitted(pass: CallPass): Promise<void> {
  const field = execFieldOf(pass);
  if (!field) return;
  await checkPolicyApplied(pass, calls, pass.call, {
    field: `spec.${field}`,
    policy: execPolicyName,
    right: "exec",
  });
}

/**
 * Says why a repeating Call must wait for its author, if it must. A policy that is newer than the Call has not checked
 * it, but does check whoever sets `admittedAnnotation`. The value comes from the UIDs of the policy and its binding, so
 * nobody can have set it while either was missing.
 */
export async function whyNotAdmitted(pass: CallPass): Promise<string | undefined> {
  const { client, options, call, now } = pass;
  if (!options.actsForOthers || !execFieldOf(pass)) return undefined;
  const parts = await Promise.all(
    [admissionPolicies, admissionBindings].map((resource) => client.get(resource, { name: execPolicyName })),
  );
  if (parts.every((part) => wasInForce(part, call))) return undefined;
  const present = { metadata: { name: "", creationTimestamp: timestamp(now()) } };
  if (!parts.every((part) => wasInForce(part, present)))
    return `no run starts while the admission policy ${execPolicyName} is missing; \`muster install\` restores it`;
  const token = parts.map((part) => part?.metadata.uid?.slice(0, 8)).join("");
  const { name, namespace, annotations } = call.metadata;
  if (annotations?.[admittedAnnotation] === token) return undefined;
  return `the admission policy ${execPolicyName} is newer than this Call, so no run starts until someone who may exec checks its spec and runs: kubectl annotate calls.frisbee.dev ${name} -n ${namespace} --overwrite ${admittedAnnotation}=${token}`;
}
