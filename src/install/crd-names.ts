import type { Kind } from "../kind.ts";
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
