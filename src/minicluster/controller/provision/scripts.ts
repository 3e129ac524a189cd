import { findChild, ownChild } from "../../../controller/children.ts";
import { agentDigest } from "../../../delivery/names.ts";
import type { Job, KubeObject } from "../../../kube/objects.ts";
import { annotations, entrypointName } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { entrypointConfigMap } from "../children/entrypoint.ts";
import type { Context } from "../context.ts";
import { withSources } from "../sources.ts";
import { createWatched, relabel } from "./watched-child.ts";

/** Whether a Job or a ConfigMap was made for the agent that this version of Muster has. */
function hasCurrentAgent({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[annotations.scripts] === agentDigest;
}

/**
 * Creates the entrypoint ConfigMap before the Job. If another version of Muster created it and never created the Job,
 * it is rewritten, which is safe because no pod uses it yet.
 */
export async function createScripts(context: Context, plan: Plan): Promise<void> {
  const { configMaps } = context.caches;
  const found =
    ownChild(configMaps, plan.cluster, entrypointName(plan.name)) ??
    (await createWatched(context, plan, configMaps, entrypointConfigMap(plan)));
  if (hasCurrentAgent(found)) return;
  const { metadata, data } = entrypointConfigMap(plan);
  const patch = [
    { op: "test", path: "/metadata/uid", value: found.metadata.uid },
    {
      op: "add",
      path: "/metadata/annotations",
      value: { ...found.metadata.annotations, ...metadata.annotations },
    },
    { op: "add", path: "/data", value: data },
  ];
  configMaps.remember(await context.client.patch(configMaps.kind, found.metadata, patch));
}

/**
 * Creates the entrypoint ConfigMap again if it was deleted, and resolves with a warning if it cannot. The kubelet would
 * swap new files in under the running pods, so they must be the very files that those pods started with.
 */
export async function restoreScripts(context: Context, plan: Plan, job: Job): Promise<string | undefined> {
  const { configMaps } = context.caches;
  const name = entrypointName(plan.name);
  if (ownChild(configMaps, plan.cluster, name)) return undefined;
  if (hasCurrentAgent(job))
    return void (await createWatched(
      context,
      plan,
      configMaps,
      entrypointConfigMap(await withSources(context, plan)),
    ));
  const unlabelled = await findChild(context.client, configMaps, plan.cluster, name);
  if (unlabelled) return void (await relabel(context, plan.name, configMaps, unlabelled));
  return `the ConfigMap ${name} was deleted, and only the version of Muster that started this cluster can restore it; running pods go on, but no new pod can start until the MiniCluster is created again`;
}
