import type * as k8s from "@kubernetes/client-node";
import type { Client } from "./client.ts";
import type { KubeObject } from "./objects.ts";
import { type Resource, resource } from "./resources.ts";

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

const accessReviews = resource<KubeObject & { spec: object; status?: { allowed: boolean } }>(
  "authorization.k8s.io/v1",
  "SelfSubjectAccessReview",
);

/** Asks the API server whether the client's own user may do this. */
export async function isAllowed(
  client: Client,
  resourceAttributes: k8s.V1ResourceAttributes,
): Promise<boolean> {
  const review = await client.create(accessReviews, { metadata: { name: "" }, spec: { resourceAttributes } });
  return !!review.status?.allowed;
}
