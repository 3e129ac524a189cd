import type * as k8s from "@kubernetes/client-node";
import { type ControllerName, controllerNames } from "../api/controllers.ts";
import { leases } from "../kube/resources.ts";
import { allow, parts, policyRules } from "./parts.ts";

function clusterRole(name: string, rules: k8s.V1PolicyRule[]): k8s.V1ClusterRole {
  return { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name }, rules };
}

/** What these controllers do, with one rule for each resource. */
function rulesOf(controllers: readonly ControllerName[]): k8s.V1PolicyRule[] {
  const merged = new Map<string, k8s.V1PolicyRule>();
  for (const rule of controllers.flatMap((name) => parts[name].rules)) {
    const key = [rule.apiGroups, rule.resources].join();
    merged.set(key, { ...rule, verbs: [...new Set([...(merged.get(key)?.verbs ?? []), ...rule.verbs])] });
  }
  return [...merged.values()];
}

/** All that the operator does. Bound in one namespace, it serves `muster operator --namespace`. */
export const operatorRole = clusterRole("muster-operator", [
  ...rulesOf(controllerNames),
  allow(leases, ["get", "create", "update", "patch"]),
]);

/** What an operator for one namespace needs besides, bound for the whole cluster. */
export const policyReaderRole = clusterRole("muster-policy-reader", policyRules);
