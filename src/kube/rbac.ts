import type * as k8s from "@kubernetes/client-node";
import type { Resource } from "./resources.ts";

export type PolicyRule = k8s.V1PolicyRule;

export const readVerbs = ["get", "list", "watch"];
/** The verbs that a controller needs on a kind of child that it caches, creates and updates. */
export const manageVerbs = [...readVerbs, "create", "patch"];

/** The API group of a resource. The core group is the empty string. */
export function groupOf({ apiVersion }: Resource): string {
  return apiVersion.includes("/") ? apiVersion.replace(/\/.*/, "") : "";
}

/** An RBAC rule for one resource, or for a subresource of it such as `/status`. */
export function allow(resource: Resource, verbs: string[], subresource = ""): PolicyRule {
  return { apiGroups: [groupOf(resource)], resources: [resource.plural + subresource], verbs };
}
