import type { Cache } from "../controller/cache.ts";
import { controllerKey } from "../controller/ownership.ts";
import type { Setup } from "../controller/reconciler.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { labels } from "./names.ts";

/** Watches the children of one kind that parents of another kind have created. Their specs are not kept. */
export function watchChildren<T extends KubeObject>(
  { watch }: Setup,
  parent: Resource,
  child: Resource<T>,
  isOptional = false,
): Cache<T> {
  const trim = (object: T): T => {
    const { status } = object as { status?: object };
    const bulk = { queuedJobs: undefined, templates: undefined };
    return { ...object, spec: undefined, status: status && { ...status, ...bulk } };
  };
  return watch<T>(child, {
    labelSelector: `${labels.ownerKind}=${parent.kind}`,
    ownerKey: controllerKey,
    trim,
    isOptional,
  });
}
