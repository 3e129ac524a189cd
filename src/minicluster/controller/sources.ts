import { createHash } from "node:crypto";
import type { ConfigMap, KubeObject } from "../../kube/objects.ts";
import { configMaps } from "../../kube/resources.ts";
import type { Source } from "../../protocol/workspace/calls.ts";
import { runResources, sourcesPrefix } from "../../workspace/api/names.ts";
import { join } from "../../workspace/cluster/shared.ts";
import { findRecord } from "../../workspace/cluster/wake.ts";
import { addressOfPredecessor, type Predecessor } from "../api/after.ts";
import { folderWorkOf } from "../api/folder-work.ts";
import type { Plan } from "../plan/plan.ts";
import { type AfterWait, awaitPredecessors } from "./after.ts";
import type { Context } from "./context.ts";
import { failed } from "./status/phase.ts";

/**
 * Finds whose files a job with `transfer.folder` starts with. As each predecessor ends, the workspace's record gets a note
 * of what it has left. The note keeps those files if the predecessor is deleted, and serves all the points of a sweep.
 */

function noteName(run: string, { kind = "MiniCluster", name, outcome, uid }: Predecessor): string {
  const digest = createHash("sha256").update([kind, name, outcome, uid].join()).digest("hex");
  return `${sourcesPrefix}${run}.${digest.slice(0, 16)}`;
}

function readNote(
  record: ConfigMap | undefined,
  run: string,
  predecessor: Predecessor,
): Source[] | undefined {
  const text = record?.data?.[noteName(run, predecessor)];
  return text === undefined ? undefined : (JSON.parse(text) as Source[]);
}

/** What a predecessor has left in the folder. It resolves with nothing if the predecessor has been deleted. */
async function findSources(
  context: Context,
  { record, folder, seen }: { record: ConfigMap; folder: string; seen: Set<string | undefined> },
  { kind = "MiniCluster", name, uid }: Predecessor,
): Promise<Source[] | undefined> {
  const { namespace } = record.metadata;
  const found: KubeObject | undefined = await context.client.get(runResources[kind], { namespace, name });
  if (!found || (uid && found.metadata.uid !== uid)) return undefined;
  const work = folderWorkOf(kind, found);
  if (work.folder !== folder || !work.hasEnded || seen.has(found.metadata.uid)) return [];
  if (work.source.jobs > 0) return [work.source];
  // Work that never began passes on what it would have started with. It is listed too, in case it began and failed unseen.
  seen.add(found.metadata.uid);
  const sources = [work.source];
  for (const earlier of work.after)
    sources.push(
      ...(readNote(record, work.source.run, earlier) ??
        (await findSources(context, { record, folder, seen }, earlier)) ??
        []),
    );
  return sources;
}

function withSourcesIn(plan: Plan, record: ConfigMap | undefined): Plan {
  const { spec, workspace } = plan;
  const sources = spec.after!.flatMap((each) => readNote(record, workspace!.run.id, each) ?? []);
  return { ...plan, workspace: { ...workspace!, sources } };
}

/** The plan of a job that has started, with the predecessors whose files it starts with. */
export async function withSources({ client }: Context, plan: Plan): Promise<Plan> {
  const request = plan.workspace?.request;
  return request?.isShared && plan.spec.after ? withSourcesIn(plan, await findRecord(client, request)) : plan;
}

/** As `awaitPredecessors`. Once the job may start, the plan that it gives says whose files the job starts with. */
export async function awaitSources(context: Context, plan: Plan): Promise<AfterWait & { plan: Plan }> {
  const { client } = context;
  const { cluster, spec, workspace } = plan;
  if (!workspace?.request.isShared) return { ...(await awaitPredecessors(context, cluster)), plan };
  const { request, run } = workspace;
  let record = await findRecord(client, request);
  const isNoted = (predecessor: Predecessor): boolean => !!readNote(record, run.id, predecessor);
  const after = [
    ...new Set([...(cluster.status?.after ?? []), ...spec.after!.filter(isNoted).map(addressOfPredecessor)]),
  ];
  const wait = await awaitPredecessors(context, { ...cluster, status: { ...cluster.status!, after } });
  if (wait.phaseAndReason?.phase === "Failed") return { ...wait, plan };
  for (const predecessor of spec.after!) {
    if (!wait.after.includes(addressOfPredecessor(predecessor)) || isNoted(predecessor)) continue;
    record = await join(client, request, record);
    const search = { record, folder: spec.transfer!.folder!, seen: new Set([cluster.metadata.uid]) };
    const sources = await findSources(context, search, predecessor);
    const cause = `it can never start: ${predecessor.name} was deleted, and any files that it left are lost`;
    if (!sources) return { after: wait.after, phaseAndReason: failed("DependencyFailed", cause), plan };
    const data = { [noteName(run.id, predecessor)]: JSON.stringify(sources) };
    record = await client.patch(configMaps, record.metadata, {
      metadata: { uid: record.metadata.uid },
      data,
    });
  }
  return { ...wait, plan: withSourcesIn(plan, record) };
}
