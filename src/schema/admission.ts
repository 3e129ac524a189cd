import { groupOf } from "../kube/rbac.ts";
import type { Resource } from "../kube/resources.ts";
/** A ValidatingAdmissionPolicy. Muster installs it with a binding of the same name, which denies what it refuses. */
export interface AdmissionPolicy {
  name: string;
  spec: object;
  /** More fields for the binding's spec. */
  binding?: object;
}

/** How long the API server is given to put a new policy in force. */
export const policyDelayMs = 2_000;

/** A policy's check that the requester may do something in the object's namespace, unless the CEL `unless` holds. */
export function needsRight(
  {
    verb,
    resource,
    subresource,
    unless,
  }: { verb: string; resource: Resource; subresource?: string; unless?: string },
  message: string,
): object {
  const target = `group('${groupOf(resource)}').resource('${resource.plural}')${subresource ? `.subresource('${subresource}')` : ""}`;
  const check = `authorizer.${target}.namespace(request.namespace).check('${verb}').allowed()`;
  return { expression: unless ? `${unless} || ${check}` : check, reason: "Forbidden", message };
}

/** Which requests a policy checks, in CEL: those for an object that `applies` matches, if it is new or `isChanged` holds. */
export interface PolicyScope {
  applies: string;
  isChanged?: string;
}

/** CEL that is true if the request sets or changes an annotation. */
export function changesAnnotation(key: string): string {
  const valueIn = (object: string): string => `${object}.metadata.?annotations[?'${key}'].orValue('')`;
  return `!(${valueIn("object")} in ['', oldObject == null ? '' : ${valueIn("oldObject")}])`;
}

export function policySpec(
  resource: Resource,
  { applies, isChanged = "object.spec != oldObject.spec" }: PolicyScope,
  validations: object[],
): object {
  const rule = {
    apiGroups: [groupOf(resource)],
    apiVersions: ["*"],
    operations: ["CREATE", "UPDATE"],
    resources: [resource.plural],
  };
  return {
    failurePolicy: "Fail",
    matchConstraints: { resourceRules: [rule] },
    matchConditions: [
      { name: "lends-a-right", expression: applies },
      { name: "is-new", expression: `oldObject == null || ${isChanged}` },
    ],
    validations,
  };
}
