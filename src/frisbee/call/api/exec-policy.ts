import { pods } from "../../../kube/resources.ts";
import { runAnnotations } from "../../../repeat/api.ts";
import type { AdmissionPolicy } from "../../../schema/admission.ts";
import { changesAnnotation, needsRight, policySpec } from "../../../schema/admission.ts";
import { calls } from "./call.ts";
import { admittedAnnotation, execPolicyName } from "./names.ts";
import { execFields } from "./spec.ts";

const isTriggered = changesAnnotation(runAnnotations.trigger);
const applies = [...execFields.map((field) => `has(object.spec.${field})`), isTriggered].join(" || ");
const isChanged = `object.spec != oldObject.spec || ${isTriggered} || ${changesAnnotation(admittedAnnotation)}`;

const spec = policySpec(calls, { applies, isChanged }, [
  needsRight(
    { verb: "create", resource: pods, subresource: "exec" },
    "a Call with selector, miniCluster or command needs the right to create pods/exec in its namespace, as do env, stdin and a trigger",
  ),
]);

/**
 * The policy that admits a Call that can run any command in any pod only if its author has the right to
 * `pods/exec`.
 */
export const execPolicy: AdmissionPolicy = { name: execPolicyName, spec };
