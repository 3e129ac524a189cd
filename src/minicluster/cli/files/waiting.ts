import type { Client } from "../../../kube/client.ts";
import { messageOf } from "../../../kube/errors.ts";
import type { ResultsAnswer, ResultsRequest, ResultsWait } from "../../../protocol/files.ts";
import { parseSpec } from "../../../schema/parse-spec.ts";
import { DamagedError, type Exchange, PodGoneError } from "../../../transfer/exchange.ts";
import { fromPodText } from "../../../transfer/raw-names.ts";
import { unfetchedError, unfinishedError, workspaceAnnotations } from "../../../workspace/api/names.ts";
import { findRecord } from "../../../workspace/cluster/wake.ts";
import { type StoredMiniCluster, spec as specSchema, storedSpecOf } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import { leadOf } from "../../controller/status/ranks.ts";
import { isRunning } from "../pod-agent.ts";
import { listRanks } from "../ranks.ts";
import { PodTransfer } from "./pod-transfer.ts";
import { storedWorkspaceOf } from "./stored.ts";

/** What a lead knows while its results wait. Status may not, since it needs an operator and gives no outcome yet. */

export interface Wait extends ResultsWait {
  /** Stops renewing the lease that keeps the pods beyond `until`. */
  leave: () => void;
}

function open(lead: PodTransfer, action: ResultsRequest["action"]): Exchange<ResultsAnswer> {
  const request: ResultsRequest = { type: "results", action };
  return lead.request(request);
}

/** Resolves with the lead's wait for the download, if it is waiting. */
export function askLead(
  lead: PodTransfer,
  action: "ask" | "see" | "release",
): Promise<ResultsWait | undefined> {
  return lead.retrying(async () => {
    const exchange = open(lead, action);
    return (await exchange.conclude(exchange.receive())).wait;
  });
}

/** Waits for the work to end, through any loss of the connection. It resolves with nothing if this lead ends first. */
export function awaitResults(lead: PodTransfer): Promise<Wait | undefined> {
  return lead.persisting(async () => {
    const exchange = open(lead, "await");
    exchange.keepAlive();
    const { wait } = await exchange.receive();
    const leave = (): void => exchange.close();
    if (!wait) {
      leave();
      throw new DamagedError("the lead has stopped waiting");
    }
    const { failure } = wait;
    if (failure?.message) failure.message = fromPodText(failure.message);
    return { ...wait, leave };
  });
}

/** Throws if the work has ended, and its pods hold results that nobody has fetched. */
export async function refuseToRemovePods(
  client: Client,
  cluster: StoredMiniCluster,
  signal: AbortSignal,
): Promise<void> {
  const { transfer, workspace } = storedSpecOf(cluster);
  if (!transfer?.download?.length && !(workspace ?? transfer?.folder)) return;
  const pod = leadOf(await listRanks(client, cluster))?.pod;
  if (!pod || !isRunning(pod)) return;
  const { name } = cluster.metadata;
  const wait = await askLead(new PodTransfer(client, pod, signal), "ask").catch((cause: unknown) => {
    if (cause instanceof PodGoneError) return undefined;
    if (signal.aborted) throw cause;
    throw new Error(
      `${name} may hold results that nobody has fetched, and cannot be asked: ${messageOf(cause)}; \`muster delete --force ${name}\` discards any`,
      { cause },
    );
  });
  const isTaken = wait?.isSeen && cluster.metadata.annotations?.[workspaceAnnotations.fetched];
  if (wait && !isTaken) throw unfetchedError(name);
}

async function mayHaveStoredResults(client: Client, cluster: StoredMiniCluster): Promise<boolean> {
  const { status } = cluster;
  // With no operator, only the lead's report says how the work has ended.
  const results = status?.results ?? leadOf(await listRanks(client, cluster))?.report.results ?? "lost";
  // Work that has lost its last files may still have a checkpoint.
  return results === "stored" || (results === "lost" && isFinal(status?.phase) && !!status?.attempts);
}

/** Throws if deleting the MiniCluster would discard results that nobody has fetched, from its pods or its temporary workspace. */
export async function refuseToDiscard(
  client: Client,
  cluster: StoredMiniCluster,
  signal: AbortSignal,
): Promise<void> {
  if (parseSpec(specSchema, cluster.spec).state === "invalid") return;
  await refuseToRemovePods(client, cluster, signal);
  const use = storedWorkspaceOf(cluster);
  const { metadata } = cluster;
  if (use?.request.owner?.uid !== metadata.uid || !storedSpecOf(cluster).transfer?.download?.length) return;
  if (metadata.annotations?.[workspaceAnnotations.fetched]) return;
  const { phase, attempts } = cluster.status ?? {};
  if (storedSpecOf(cluster).transfer?.folder && attempts && !isFinal(phase))
    throw unfinishedError(metadata.name);
  if ((await mayHaveStoredResults(client, cluster)) && (await findRecord(client, use!.request)))
    throw unfetchedError(metadata.name);
}
