import type { Kind } from "../kind.ts";
import type { KubeObject } from "../kube/objects.ts";
import { groupOf } from "../kube/rbac.ts";
import type { Resource } from "../kube/resources.ts";
import type { CustomResource } from "../schema/custom-resource.ts";

/** The custom resources of a kind, each of which has a CRD. */
export function apisOf({ api, childApis }: Kind): CustomResource[] {
  return [api, ...childApis];
}

export function definitionName(resource: Resource): string {
  return `${resource.plural}.${groupOf(resource)}`;
}

const partOf = "app.kubernetes.io/part-of";

export const managedBy = "app.kubernetes.io/managed-by";

/**
 * The labels on everything that Muster installs. Helm puts its own name in `managed-by`, so only `part-of`
 * identifies Muster's objects.
 */
export const installLabels = { [partOf]: "muster", [managedBy]: "muster" };

export function isInstalledByMuster({ metadata }: KubeObject): boolean {
  return metadata.labels?.[partOf] === "muster";
}
