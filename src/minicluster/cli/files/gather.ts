import { rename } from "node:fs/promises";
import { join } from "node:path";
import type { Client } from "../../../kube/client.ts";
import type { Match } from "../../../protocol/matches.ts";
import { byteSize, counted } from "../../../terminal/meter.ts";
import { shown, someOf } from "../../../terminal/names.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { failedTo } from "../../../transfer/local.ts";
import { mergePods, type PodFolder } from "../../../transfer/merge.ts";
import { type Place, place } from "../../../transfer/place.ts";
import { bytesOf, namesIn } from "../../../transfer/raw-names.ts";
import { withStaging } from "../../../transfer/staging.ts";
import type { Rank } from "../../controller/status/ranks.ts";
import { type Collected, collect, type Selection } from "./collect.ts";

export interface Download extends Selection, Place {
  /** The name for the one entry that the patterns match, if it is to have another. */
  as?: string;
}

export interface Gathered extends Pick<Collected, "empty" | "gone" | "hasFailed"> {
  /** The patterns that matched no result in any pod that answered. */
  unmatched: string[];
}

/** Gives the one entry of a pod's folder another name. */
async function renameEntry(pod: PodFolder, as: string): Promise<void> {
  const [name, ...others] = await namesIn(pod.folder);
  if (!name || others.length > 0) return;
  await rename(bytesOf(join(pod.folder, name)), join(pod.folder, as));
  const renamed = (path: string): string => as + path.slice(name.length);
  pod.links = pod.links.map((link) => ({ name: renamed(link.name), target: renamed(link.target) }));
}

async function deliver({ folders, bytes }: Collected, download: Download, merged: string): Promise<void> {
  if (download.as) for (const pod of folders) await renameEntry(pod, download.as);
  const { differing, prefix } = await mergePods(folders, merged);
  if (differing.length > 0)
    printStderr(
      `muster: the pods have different copies of ${someOf(differing)}, so each is in ${prefix}<rank>/`,
    );
  const names = (await namesIn(merged)).sort(new Intl.Collator("en", { numeric: true }).compare);
  const where = await place(merged, download);
  const source = counted(folders.length, "pod");
  if (names.length > 0)
    printStderr(
      `Downloaded ${someOf(names)} (${byteSize(bytes)} from ${source}) into ${shown(join(where, "/"))}`,
    );
}

/** Says what the patterns matched and no pod gave. */
function account(
  { results, unchanged, empty, gone, hasFailed }: Collected,
  { patterns, earlierFiles }: Download,
): Gathered {
  const arrived = new Set(results.flatMap(({ kind, name }) => (kind === "missing" ? [] : name)));
  const absent = (entries: Match[]): string[] =>
    [...new Set(entries.map(({ name }) => name))].filter((name) => !arrived.has(name));
  const [old, missing] = [absent(unchanged), absent(results)];
  if (old.length > 0) printStderr(`muster: left out ${someOf(old)}, which the work did not make or change`);
  if (missing.length > 0) printStderr(`muster: no pod has the target of the link ${someOf(missing)}`);
  // Work that has only made its folder for results has written them somewhere else, or not at all.
  const found = earlierFiles ? results.filter(({ kind }) => kind !== "folder") : results;
  const matched = new Set(found.flatMap((entry) => entry.patterns));
  const unmatched = patterns.filter((_, position) => !matched.has(position));
  return { unmatched, empty, gone, hasFailed: hasFailed || missing.length > 0 };
}

/** Downloads from several pods into a local folder. No file appears there until all have arrived and been checked. */
export function gather(client: Client, ranks: Rank[], download: Download): Promise<Gathered> {
  return withStaging(download.to, async (staging) => {
    const collected = await collect(client, ranks, download, staging);
    await deliver(collected, download, join(staging, "merged"));
    return account(collected, download);
  }).catch(failedTo(`write in ${shown(download.to)}`));
}
