import { join } from "node:path";
import { awaitAll } from "../../../controller/await-all.ts";
import type { Client } from "../../../kube/client.ts";
import { messageOf } from "../../../kube/errors.ts";
import { chooseResults, type Match } from "../../../protocol/matches.ts";
import { Meter } from "../../../terminal/meter.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { PodGoneError } from "../../../transfer/exchange.ts";
import { systemMessageOf } from "../../../transfer/local.ts";
import type { PodFolder } from "../../../transfer/merge.ts";
import type { Rank } from "../../controller/status/ranks.ts";
import type { Listing } from "./listing.ts";
import { PodTransfer } from "./pod-transfer.ts";
import { listFiles, receive } from "./receive.ts";

/** What to take from each pod. */
export interface Selection {
  /** The folder in each pod, and what to take from it. */
  from?: string;
  patterns: string[];
  /** Gives a pod's files as they were before the work. Those that are still so are no results, and are left out. */
  earlierFiles?: (listing: Listing, rank: Rank) => Match[];
  signal: AbortSignal;
}

/** What the pods gave, each into a folder of its own. */
export interface Collected {
  folders: PodFolder[];
  results: Match[];
  unchanged: Match[];
  bytes: number;
  /** The ranks that have no results, and those whose pods have ended. */
  empty: number[];
  gone: number[];
  /** Whether a pod that still runs could not give all of its files. That has been reported. */
  hasFailed: boolean;
}

const podsAtOnce = 4;
const mostProblems = 5;

/** Calls `work` for each item, for a few at a time. */
export async function forEachPod<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const waiting = [...items];
  const worker = async (): Promise<void> => {
    for (let item = waiting.shift(); item; item = waiting.shift()) await work(item);
  };
  await awaitAll(Array.from({ length: podsAtOnce }, worker));
}

/** Notes what the patterns match now, for a job that is about to start in pods that have run others. */
export async function noteEarlierFiles(
  client: Client,
  ranks: Rank[],
  { from = ".", patterns, signal }: Selection,
): Promise<Selection["earlierFiles"]> {
  const byPod = new Map<string | undefined, Match[]>();
  await forEachPod(ranks, async ({ pod }) => {
    const { matches } = await listFiles({ pod: new PodTransfer(client, pod, signal), from }, patterns);
    byPod.set(pod.metadata.uid, matches);
  });
  return (_, { pod }) => byPod.get(pod.metadata.uid) ?? [];
}

export async function collect(
  client: Client,
  ranks: Rank[],
  { from = ".", patterns, earlierFiles, signal }: Selection,
  staging: string,
): Promise<Collected> {
  const meter = new Meter("Downloading");
  const all: Collected = {
    folders: [],
    results: [],
    unchanged: [],
    bytes: 0,
    empty: [],
    gone: [],
    hasFailed: false,
  };
  const collectFrom = async (rank: Rank): Promise<string[]> => {
    const source = { pod: new PodTransfer(client, rank.pod, signal), from };
    const listing = await listFiles(source, patterns);
    const { results, unchanged } = chooseResults(listing.matches, earlierFiles?.(listing, rank) ?? []);
    const folder = join(staging, String(rank.index));
    const { warnings, problems } = await receive(source, results, folder, meter);
    for (const warning of warnings) printStderr(`muster: warning: pod ${rank.pod.metadata.name}: ${warning}`);
    [all.results, all.unchanged] = [all.results.concat(results), all.unchanged.concat(unchanged)];
    const links = results.flatMap(({ name, target }) => (target ? [{ name, target }] : []));
    if (results.length === 0) all.empty.push(rank.index);
    else all.folders.push({ rank: rank.index, folder, links });
    return [...listing.problems, ...problems];
  };
  await forEachPod(ranks, async (rank) => {
    const problems = await collectFrom(rank).catch((error: unknown) => {
      if (signal.aborted || systemMessageOf(error)) throw error;
      if (!(error instanceof PodGoneError)) return [messageOf(error)];
      all.gone.push(rank.index);
      return [];
    });
    all.hasFailed ||= problems.length > 0;
    const more = problems.length > mostProblems ? [`and ${problems.length - mostProblems} more`] : [];
    for (const problem of [...problems.slice(0, mostProblems), ...more])
      printStderr(`muster: pod ${rank.pod.metadata.name} cannot give its files: ${problem}`);
  }).finally(() => meter.stop());
  all.folders.sort((a, b) => a.rank - b.rank);
  return { ...all, bytes: meter.total };
}
