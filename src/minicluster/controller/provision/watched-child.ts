import type { Cache } from "../../../controller/cache.ts";
import { createChild } from "../../../controller/children.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import { labels } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import type { Context } from "../context.ts";

/** Puts a child in its cache. If the child has lost the label by which it is watched, the label is restored first. */
export async function relabel<T extends KubeObject>(
  { client }: Context,
  name: string,
  cache: Cache<T>,
  child: T,
): Promise<T> {
  if (child.metadata.labels?.[labels.cluster] === name) return cache.remember(child);
  const metadata = { uid: child.metadata.uid, labels: { [labels.cluster]: name } };
  return cache.remember(await client.patch(cache.kind, child.metadata, { metadata }));
}

/** Creates a child, or finds the one that an earlier pass created, and puts it in its cache. */
export async function createWatched<T extends KubeObject>(
  context: Context,
  plan: Plan,
  cache: Cache<T>,
  object: T,
): Promise<T> {
  return relabel(
    context,
    plan.name,
    cache,
    await createChild(
      context.client,
      plan.cluster,
      { kind: cache.kind, object },
      { metadataOnly: cache.metadataOnly },
    ),
  );
}
