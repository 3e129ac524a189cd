import { ownChild } from "../../controller/children.ts";
import { earliest } from "../../controller/reconciler.ts";
import { messageOf } from "../../kube/errors.ts";
import type { Job } from "../../kube/objects.ts";
import { fileNames } from "../../protocol/settings.ts";
import { holdPrefix } from "../../protocol/workspace/calls.ts";
import { uploadedPrefix, type WorkspaceRequest } from "../../workspace/api/names.ts";
import { describeNoClaim } from "../../workspace/cluster/explain.ts";
import { describeTrouble, setHold, type WorkspaceState, wake } from "../../workspace/cluster/wake.ts";
import { annotations, entrypointName } from "../api/names.ts";
import type { Plan } from "../plan/plan.ts";
import type { Context, ControllerContext, State } from "./context.ts";
import type { PhaseAndReason } from "./status/phase.ts";
import { currentRanks, isUp, leadOf, type Rank } from "./status/ranks.ts";

/** Keeps a MiniCluster's workspace up for as long as the work may need it. */

export interface WorkspaceFinding {
  /** These are set once the workspace has been up. */
  name?: string;
  address?: string;
  /** Why it is not up, if that is more than an ordinary start. */
  trouble?: string;
  warnings?: string[];
  requeueAt?: number;
}

/** A job that is followed gets a workspace once it has run this long, in time for its first checkpoint. */
const attachMs = 120_000;
const slowUploadMs = 20_000;
/** While pods may be waiting for a workspace that was up, it is looked at this often. */
const recheckMs = 10_000;
/** What was found of a workspace serves all of a sweep's points for this long. */
const freshMs = 250;

function look(
  { client, now, workspaces }: ControllerContext,
  request: WorkspaceRequest,
): Promise<WorkspaceState> {
  // Each run that shares a workspace must become one of its owners.
  const key = `${request.namespace}/${request.name}/${request.owner?.uid}`;
  const known = workspaces.get(key);
  if (known) return known;
  const startedAt = now();
  const state = wake(client, request);
  workspaces.set(key, state);
  const forget = (): void =>
    void setTimeout(() => workspaces.delete(key), Math.max(freshMs, now() - startedAt)).unref();
  void state.then(forget, forget);
  return state;
}

/** A long wait is looked at less often. */
function nextLook({ now, state }: Context): number {
  state.workspaceWaitSince ??= now();
  return now() + Math.min(30_000, freshMs + (now() - state.workspaceWaitSince) / 10);
}

async function bringUp(
  context: Context,
  { cluster, workspace }: Plan,
): Promise<WorkspaceFinding & WorkspaceState> {
  const { client, state } = context;
  const { request } = workspace!;
  const found = await look(context, request);
  // A shared workspace may have been made anew since this job asked it to stay.
  const isHeld = found.record?.data?.[holdPrefix + cluster.metadata.uid] !== undefined;
  if (found.record && (!state.held || (request.isShared && !isHeld))) {
    await setHold(client, request, cluster.metadata.uid!, true);
    state.held = request;
  }
  const warning = found.record && describeNoClaim(found.record);
  return {
    ...found,
    name: found.address && request.name,
    trouble: found.trouble && describeTrouble(request.name, found.trouble),
    warnings: warning ? [warning] : [],
    requeueAt: found.address ? undefined : nextLook(context),
  };
}

/** Lets the workspace's pod go, as far as this MiniCluster is concerned. If that fails, the pod only stays longer. */
export async function releaseHold({ client, log }: ControllerContext, state: State, uid = ""): Promise<void> {
  const { held } = state;
  [state.held, state.workspace] = [undefined, undefined];
  if (held)
    await setHold(client, held, uid, false).catch((error: unknown) =>
      log.warn({ workspace: held.name, error: messageOf(error) }, "workspace not released"),
    );
}

/** No pod holds a node while the files that it starts with are not to be had. Gives the wait, if there is one. */
export async function awaitWorkspace(
  context: Context,
  plan: Plan,
): Promise<WorkspaceFinding & { wait?: PhaseAndReason }> {
  const { workspace, spec } = plan;
  if (!workspace?.isRequired) return {};
  const { record, ...found } = await bringUp(context, plan);
  const pending = (
    reason: PhaseAndReason["reason"],
    message: string,
  ): WorkspaceFinding & { wait: PhaseAndReason } => ({
    ...found,
    requeueAt: nextLook(context),
    wait: { phase: "Pending", reason, message },
  });
  const isSlow = context.now() > Date.parse(plan.cluster.metadata.creationTimestamp ?? "") + slowUploadMs;
  const remedy = `; if that was cut short, \`muster resume ${workspace.run.name} --upload PATH\` sends it`;
  if (found.trouble) return pending("WorkspaceBlocked", found.trouble);
  if (!found.address) return pending("Workspace", `starting the workspace ${workspace.request.name}`);
  if (spec.transfer?.upload && record?.data?.[uploadedPrefix + workspace.run.id] === undefined)
    return pending("Workspace", `waiting for the upload${isSlow ? remedy : ""}`);
  context.state.workspaceWaitSince = undefined;
  return (context.state.workspace = { name: found.name, address: found.address, warnings: found.warnings });
}

/** From when a job needs its workspace, if that can be told yet. */
function neededFrom({ cluster, spec, workspace }: Plan, ranks: Rank[]): number | undefined {
  const { metadata, status } = cluster;
  const notice = leadOf(ranks)?.notice;
  const isFollowed = !!metadata.annotations?.[annotations.readerExpected];
  const hasLostPod = (status?.attempts ?? 0) > 1 || !!notice?.waitingSince;
  if (
    workspace!.isRequired ||
    status?.workspace ||
    !isFollowed ||
    spec.transfer?.checkpointSeconds ||
    hasLostPod
  )
    return 0;
  if (notice?.resultsSince) return notice.unattendedSince && 0;
  return status?.readyTime ? Date.parse(status.readyTime) + attachMs : undefined;
}

/** New pods find the address in their ConfigMap. The annotation tells a later pass that it is there. */
async function publishAddress(
  { client, caches }: Context,
  { cluster, name }: Plan,
  address: string,
): Promise<void> {
  const scripts = ownChild(caches.configMaps, cluster, entrypointName(name));
  if (!scripts || scripts.metadata.annotations?.[annotations.workspaceAddress] === address) return;
  const metadata = { uid: scripts.metadata.uid, annotations: { [annotations.workspaceAddress]: address } };
  const patch = { metadata, data: { [fileNames.workspaceAddress]: address } };
  caches.configMaps.remember(
    await client.patch(caches.configMaps.kind, scripts.metadata, patch, { metadataOnly: true }),
  );
}

/**
 * Makes or wakes the workspace of a MiniCluster that has a Job. One that has been up is looked at again only if the
 * pods may be waiting for it, so a job that just runs costs no request.
 */
export async function tendWorkspace(
  context: Context,
  plan: Plan,
  job: Job,
  ranks: Rank[],
): Promise<WorkspaceFinding> {
  const { state, now } = context;
  if (!plan.workspace || !job.metadata.annotations?.[annotations.workspace]) return {};
  const isStopped = job.metadata.annotations[annotations.suspend] === "true";
  if (isStopped && !ranks.some(({ state }) => state === "Stopping" || state === "Ready"))
    return releaseHold(context, state, plan.cluster.metadata.uid).then(() => ({}));
  const from = neededFrom(plan, ranks) ?? Infinity;
  if (now() < from) return { requeueAt: earliest(from) };
  const lead = leadOf(ranks);
  const mayBeAwaited =
    currentRanks(ranks).some((rank) => rank.state === "Joining") ||
    (lead && isUp(lead) && lead.notice?.storeProblem === "unreachable");
  if (state.workspace && !mayBeAwaited) state.workspaceWaitSince = undefined;
  else if (state.workspace && now() < (state.workspaceCheckAt ??= now() + recheckMs))
    return { ...state.workspace, requeueAt: state.workspaceCheckAt };
  else {
    const { name, address, trouble, warnings, requeueAt } = await bringUp(context, plan);
    [state.workspace, state.workspaceCheckAt] = [
      address ? { name, address, warnings } : undefined,
      undefined,
    ];
    if (!address) return { trouble, warnings, requeueAt };
  }
  await publishAddress(context, plan, state.workspace!.address!);
  return { ...state.workspace, requeueAt: mayBeAwaited ? now() + recheckMs : undefined };
}
