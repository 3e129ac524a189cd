import { pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import type { Pod } from "../../../kube/objects.ts";
import { timestamp } from "../../../kube/objects.ts";
import type { ResultsWait } from "../../../protocol/files.ts";
import { someOf } from "../../../terminal/names.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { PodGoneError } from "../../../transfer/exchange.ts";
import { LocalError } from "../../../transfer/local.ts";
import { workspaceAnnotations } from "../../../workspace/api/names.ts";
import { markFetched } from "../../../workspace/cli/results.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import {
  currentRanks,
  leadOf,
  mainContainerStatus,
  nameRanks,
  type Rank,
} from "../../controller/status/ranks.ts";
import { isRunning } from "../pod-agent.ts";
import { listRanks } from "../ranks.ts";
import { type Download, gather } from "./gather.ts";
import { runningLeads } from "./leads.ts";
import { filesBefore } from "./listing.ts";
import { PodTransfer } from "./pod-transfer.ts";
import { askLead, awaitResults, type Wait } from "./waiting.ts";

/** With `waiting` some results could not be had, and with `picked` only some were asked for. The pods then stay. */
export type ResultsOutcome = "downloaded" | "lost" | "waiting" | "picked";

/** `isPick` is set if the patterns are not those that the work was started with. */
type Request = Download & { isPick: boolean };

const keepThem = "to keep files when a pod goes, give --workspace or --checkpoint";

/** The ranks whose files have gone: those with no pod that answered, and those whose pod came after the work. */
function lostRanks(size: number, answered: Rank[], empty: number[], { since }: Wait): number[] {
  const startOf = (pod: Pod): number => Date.parse(mainContainerStatus(pod)?.state?.running?.startedAt ?? "");
  const present = answered.filter(({ index, pod }) => !(empty.includes(index) && startOf(pod) > since));
  const indexes = new Set(present.map(({ index }) => index));
  return Array.from({ length: size }, (_, index) => index).filter((index) => !indexes.has(index));
}

async function takeResults(
  client: Client,
  stored: StoredMiniCluster,
  download: Request,
  { lead, wait }: { lead: PodTransfer; wait: Wait },
): Promise<ResultsOutcome> {
  const cluster = (await client.get(miniClusters, stored.metadata)) ?? stored;
  const ranks = currentRanks(await listRanks(client, cluster)).filter(
    ({ pod, state }) => isRunning(pod) && state !== "NodeLost",
  );
  const { unmatched, empty, gone, hasFailed } = await gather(client, ranks, {
    ...download,
    earlierFiles: (listing) => filesBefore(cluster, listing),
  });
  const answered = ranks.filter(({ index }) => !gone.includes(index));
  const lost = lostRanks(cluster.status?.size ?? 1, answered, empty, wait);
  if (lost.length > 0)
    printStderr(`muster: any files of ${nameRanks(lost)} were lost with the pod; ${keepThem}`);
  if (unmatched.length > 0 && !hasFailed) {
    const { names } = await lead.look(".");
    const there = names.length > 0 ? `has ${someOf(names, 10)}` : "is empty";
    printStderr(`muster: no result matches ${someOf(unmatched)}; the lead's working directory ${there}`);
  }
  if (hasFailed) return "waiting";
  const markTaken = (): Promise<void> => markFetched(client, miniClusters, cluster, "true");
  if (download.isPick) {
    if (unmatched.length + lost.length > 0) return "waiting";
    if (wait.isSeen) await markTaken();
    return "picked";
  }
  // A pattern that matches nothing may be a mistake, and the pods then have the only copy of what was meant.
  if (unmatched.length > 0) {
    await askLead(lead, "see");
    // Work that has failed has good cause to lack results.
    if (wait.failure) await markTaken();
    return "waiting";
  }
  await askLead(lead, "release").catch((error: unknown) => {
    if (!(error instanceof PodGoneError)) throw error;
  });
  return lost.length > 0 ? "lost" : "downloaded";
}

/** Waits for the work to end, and downloads its results. It resolves with nothing if the signal aborts first. */
export async function downloadResults(
  client: Client,
  cluster: StoredMiniCluster,
  download: Request,
  onStart: (failure: ResultsWait["failure"]) => void,
): Promise<ResultsOutcome | undefined> {
  const { signal, name } = download;
  try {
    for await (const pod of runningLeads(client, cluster, signal)) {
      const lead = new PodTransfer(client, pod, signal);
      const wait = await awaitResults(lead);
      if (!wait) continue;
      onStart(wait.failure);
      // The last of the work's output is on its way, and should come before the messages about its files.
      await pause(100);
      const outcome = await takeResults(client, cluster, download, { lead, wait })
        .catch((error: unknown) => {
          if (!(error instanceof LocalError)) throw error;
          printStderr(`muster: ${error.message}`);
          return "waiting" as const;
        })
        .finally(wait.leave);
      if (outcome === "waiting" || outcome === "picked")
        printStderr(
          `muster: the files are kept${wait.until ? ` until ${timestamp(wait.until)}` : ""} for \`muster fetch ${name} [PATTERN...] [--to FOLDER]\`; \`muster delete --force ${name}\` discards them`,
        );
      return outcome;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return undefined;
}

/** Resolves once the work has ended and its pods wait for the download, or once the signal aborts. */
export async function untilResultsWait(
  client: Client,
  cluster: StoredMiniCluster,
  signal: AbortSignal,
): Promise<void> {
  for await (const pod of runningLeads(client, cluster, signal)) {
    const wait = await awaitResults(new PodTransfer(client, pod, signal));
    if (wait) return wait.leave();
  }
}

/** Results are known to be lost only if the lead's end was seen. */
function describeMissingResults(
  cluster: StoredMiniCluster,
  isKnownLost: boolean,
): { isLost: boolean; message: string } {
  const [{ name }, hasWorkspace] = [cluster.metadata, !!cluster.status?.workspace];
  if (hasWorkspace && !isKnownLost)
    return {
      isLost: false,
      message: `the pods have gone; \`muster fetch ${name}\` looks in the workspace for any results that had not been downloaded`,
    };
  if (hasWorkspace)
    return {
      isLost: true,
      message: `the pods ended before they had stored the results; \`muster fetch ${name}\` takes the last checkpoint`,
    };
  if (!isKnownLost)
    return { isLost: true, message: "the pods have gone, with any results that had not been downloaded" };
  if (storedSpecOf(cluster).transfer?.checkpointSeconds)
    return {
      isLost: true,
      message: "there are no results, since the pods ended before their workspace was up",
    };
  return {
    isLost: true,
    message: `the results were not downloaded, and are lost with the pods; ${keepThem}`,
  };
}

/** Says what became of the results of a MiniCluster that has ended. It is unset if the work never began. */
export function describeEndedResults(
  cluster: StoredMiniCluster,
  ranks: Rank[],
): { isLost: boolean; message: string } | undefined {
  const { metadata, status } = cluster;
  const lead = leadOf(ranks);
  const results = status?.results ?? (lead && (lead.report.results ?? "lost"));
  if (results === "unmatched")
    return {
      isLost: false,
      message: `nothing matched --download${status?.heldUntil ? "" : ", and the pods have gone"}`,
    };
  if (results === "discarded")
    return { isLost: true, message: "the results were discarded, as --keep asked" };
  if (results === "stored") {
    const isFetched = metadata.annotations?.[workspaceAnnotations.fetched];
    const place = status?.workspace ? `in the workspace ${status.workspace}` : "kept";
    return {
      isLost: false,
      message: `the results are ${place}, ${isFetched ? "and have been downloaded" : `for \`muster fetch ${metadata.name}\``}`,
    };
  }
  if (results === "downloaded") return { isLost: false, message: "the results have been downloaded" };
  if (!status?.attempts && status?.phase !== "Succeeded") return undefined;
  return describeMissingResults(cluster, !!results);
}
