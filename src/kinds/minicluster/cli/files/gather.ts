import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { awaitAll } from "../../../../controller/await-all.ts";
import type { Client } from "../../../../kube/client.ts";
import { messageOf } from "../../../../kube/errors.ts";
import { byteSize, counted, Meter } from "../../../../terminal/meter.ts";
import { shown, someOf } from "../../../../terminal/names.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import type { Rank } from "../../controller/status/ranks.ts";
import { failedTo, systemMessageOf } from "./local.ts";
import { mergePods, moveToFreeName, type PodFolder, planPlacement } from "./merge.ts";
import { PodGoneError, PodTransfer } from "./pod-transfer.ts";

export interface Download {
  /** The MiniCluster's name. It names the folder that takes the files if they would replace local ones. */
  name: string;
  /** The folder in each pod, and what to take from it. */
  from?: string;
  patterns: string[];
  /** The local folder. */
  to: string;
  /** The name for the one entry that the patterns match, if it is to have another. */
  as?: string;
  overwrite?: boolean;
  signal: AbortSignal;
}

export interface Gathered {
  /** The patterns that matched nothing in any pod that answered. */
  unmatched: string[];
  /** The ranks in which nothing matched, and those whose pods have ended. */
  empty: number[];
  gone: number[];
  /** Whether a pod that still runs could not give its files. That has been reported. */
  hasFailed: boolean;
}

const podsAtOnce = 4;

/** Calls `work` for each item, for a few at a time. */
export async function forEachPod<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const waiting = [...items];
  const worker = async (): Promise<void> => {
    for (let item = waiting.shift(); item; item = waiting.shift()) await work(item);
  };
  await awaitAll(Array.from({ length: podsAtOnce }, worker));
}

async function receiveAll(
  client: Client,
  ranks: Rank[],
  { from = ".", patterns, signal }: Download,
  staging: string,
): Promise<Gathered & { folders: PodFolder[]; bytes: number }> {
  const meter = new Meter("Downloading");
  const found = { empty: [] as number[], gone: [] as number[], hasFailed: false, folders: [] as PodFolder[] };
  const matched = new Set<number>();
  await forEachPod(ranks, async ({ index: rank, pod }) => {
    const folder = join(staging, String(rank));
    try {
      const received = await new PodTransfer(client, pod, signal).get(from, patterns, folder, meter);
      for (const warning of received.warnings)
        printStderr(`muster: warning: pod ${pod.metadata.name}: ${warning}`);
      for (const position of received.matched) matched.add(position);
      if (received.matched.length === 0) found.empty.push(rank);
      else found.folders.push({ rank, folder });
    } catch (error) {
      if (signal.aborted || systemMessageOf(error)) throw error;
      if (error instanceof PodGoneError) return void found.gone.push(rank);
      found.hasFailed = true;
      printStderr(`muster: pod ${pod.metadata.name} cannot give its files: ${messageOf(error)}`);
    }
  }).finally(() => meter.stop());
  const unmatched = patterns.filter((_, position) => !matched.has(position));
  return { ...found, unmatched, bytes: meter.total };
}

/** Moves the files into the local folder, or all into a new one below it. Resolves with where they are. */
async function place(merged: string, { name, to, overwrite }: Download): Promise<string> {
  const { added, changed, blocked } = await planPlacement(merged, to);
  const inTheWay = [...blocked, ...(overwrite ? [] : changed)];
  if (inTheWay.length > 0) {
    const remedy = blocked.length > 0 ? "" : "; --overwrite would replace what is there";
    printStderr(
      `muster: the download would replace ${someOf(inTheWay)}, so all of it goes to a new folder${remedy}`,
    );
    return moveToFreeName(merged, to, name);
  }
  for (const path of [...added, ...changed]) await rename(join(merged, path), join(to, path));
  if (changed.length > 0) printStderr(`Replaced ${someOf(changed)}.`);
  return to;
}

async function gatherIn(
  staging: string,
  client: Client,
  ranks: Rank[],
  download: Download,
): Promise<Gathered> {
  const { folders, bytes, ...gathered } = await receiveAll(client, ranks, download, staging);
  if (folders.length === 0) return gathered;
  for (const { folder } of download.as ? folders : []) {
    const names = await readdir(folder);
    if (names.length === 1) await rename(join(folder, names[0]!), join(folder, download.as!));
  }
  const merged = join(staging, "merged");
  const { differing, prefix } = await mergePods(
    folders.sort((a, b) => a.rank - b.rank),
    merged,
  );
  if (differing.length > 0)
    printStderr(
      `muster: the pods have different copies of ${someOf(differing)}, so each is in ${prefix}<rank>/`,
    );
  const names = (await readdir(merged)).sort(new Intl.Collator("en", { numeric: true }).compare);
  const where = await place(merged, download);
  const source = counted(folders.length, "pod");
  if (names.length > 0)
    printStderr(
      `Downloaded ${someOf(names)} (${byteSize(bytes)} from ${source}) into ${shown(join(where, "/"))}`,
    );
  return gathered;
}

/** Downloads from several pods into a local folder. No file appears there until all have arrived and been checked. */
export async function gather(client: Client, ranks: Rank[], download: Download): Promise<Gathered> {
  const failed = failedTo(`write in ${shown(download.to)}`);
  await mkdir(download.to, { recursive: true }).catch(failed);
  const staging = await mkdtemp(join(download.to, ".muster-partial-")).catch(failed);
  return gatherIn(staging, client, ranks, download)
    .catch(failed)
    .finally(() => rm(staging, { recursive: true, force: true }));
}
