import { mkdir, rm } from "node:fs/promises";
import type { Digest, Doubt, DownloadMessage } from "../../../protocol/files.ts";
import type { Match } from "../../../protocol/matches.ts";
import { byteSize, type Meter } from "../../../terminal/meter.ts";
import { shown } from "../../../terminal/names.ts";
import { extractInto, pathIn } from "../../../transfer/extract.ts";
import { digestOf } from "../../../transfer/merge.ts";
import { bytesOf, fromPodText } from "../../../transfer/raw-names.ts";
import { type Listing, readListing } from "./listing.ts";
import type { PodTransfer } from "./pod-transfer.ts";

/** Takes files from one pod, in which they may be changing. A copy is kept only if the file really held those bytes. */

/** A folder in a pod. */
export interface Source {
  pod: PodTransfer;
  from: string;
}

export interface Findings {
  warnings: string[];
  /** What could not be had, and why. */
  problems: string[];
}

const rounds = 3;

/** Why a file has no copy, or one that may be wrong. */
type Reason = Pick<Doubt, "cause" | "message">;

/** Describes what the patterns match. */
export function listFiles({ pod, from }: Source, patterns: string[]): Promise<Listing> {
  return pod.retrying(() => pod.read(["list", from, ...patterns], [], readListing));
}

function removeCopy(into: string, { name }: Match): Promise<void> {
  return rm(bytesOf(pathIn(into, name)), { force: true });
}

/** Copies the files once. Resolves with the sizes of the copies, and with the reason to doubt some of them. */
function copyOnce(
  { pod, from }: Source,
  files: Match[],
  into: string,
  meter: Meter,
): Promise<{ sizes: Map<string, number>; doubts: Map<Match, Reason> }> {
  return pod.retrying(async () => {
    let received = 0;
    const measure = (size: number): void =>
      void ([received, meter.done] = [received + size, meter.done + size]);
    try {
      const wanted = files.map(({ path }) => ({ path }));
      const { sizes, doubts } = await pod.read(
        ["get", from],
        wanted,
        (answer: AsyncIterable<DownloadMessage>) => extractInto(into, answer, measure),
      );
      const unsent: Reason = { cause: "unreadable", message: "it was not sent" };
      const doubted = files.filter(({ path }) => doubts.has(path) || !sizes.has(path));
      return { sizes, doubts: new Map(doubted.map((file) => [file, doubts.get(file.path) ?? unsent])) };
    } catch (error) {
      meter.done -= received;
      for (const file of files) await removeCopy(into, file);
      throw error;
    }
  });
}

/** The files whose copy is what the file starts with now, as that of a growing log is. */
async function findTrueCopies(
  { pod, from }: Source,
  files: Match[],
  sizes: Map<string, number>,
  into: string,
): Promise<Match[]> {
  const copied = files.filter(({ path }) => sizes.has(path));
  if (copied.length === 0) return [];
  const wanted = copied.map(({ path }) => ({ path, size: sizes.get(path) }));
  const digests = new Map<string, string>();
  const note = async (answer: AsyncIterable<Digest>): Promise<void> => {
    for await (const { path, sha256 } of answer) digests.set(fromPodText(path), sha256);
  };
  await pod.retrying(() => pod.read(["sum", from], wanted, note));
  const confirmed: Match[] = [];
  for (const file of copied)
    if (digests.get(file.path) === (await digestOf(pathIn(into, file.name)))) confirmed.push(file);
  return confirmed;
}

async function copyFiles(source: Source, all: Match[], into: string, meter: Meter): Promise<Findings> {
  const warnings: string[] = [];
  let doubted = new Map<Match, Reason>(all.map((file) => [file, { cause: "unreadable" }]));
  for (let round = 1; round <= rounds && doubted.size > 0; round++) {
    const { sizes, doubts } = await copyOnce(source, [...doubted.keys()], into, meter);
    const changed = [...doubts].flatMap(([file, { cause }]) => (cause === "changed" ? file : []));
    for (const file of await findTrueCopies(source, changed, sizes, into)) {
      doubts.delete(file);
      const size = byteSize(sizes.get(file.path)!);
      warnings.push(`${shown(file.name)} is still being written, and the copy has its first ${size}`);
    }
    for (const file of doubts.keys()) await removeCopy(into, file);
    doubted = doubts;
  }
  const problems: string[] = [];
  for (const [{ name }, { cause, message }] of doubted) {
    // A temporary file in a matched folder may go at any time, and nothing is lost with it.
    if (cause === "vanished") warnings.push(`${shown(name)} was removed before it could be read`);
    else problems.push(`${shown(name)}: ${cause === "unreadable" ? message : "it is being rewritten"}`);
  }
  return { warnings, problems };
}

const reasonsToLeaveOut: Partial<Record<Match["kind"], string>> = {
  astray: "a link to nothing, or to a folder above itself",
  other: "which is not a file, a folder or a link",
};

/** Copies the files and folders among these entries into the new local folder `into`. */
export async function receive(
  source: Source,
  entries: Match[],
  into: string,
  meter: Meter,
): Promise<Findings> {
  await mkdir(into);
  for (const { name, kind } of entries)
    if (kind === "folder") await mkdir(bytesOf(pathIn(into, name)), { recursive: true });
  const files = entries.filter(({ kind }) => kind === "file");
  meter.total += files.reduce((sum, { size }) => sum + size, 0);
  const { warnings, problems } = await copyFiles(source, files, into, meter);
  for (const { name, kind } of entries)
    if (reasonsToLeaveOut[kind]) warnings.push(`left out ${shown(name)}, ${reasonsToLeaveOut[kind]}`);
  return { warnings, problems };
}
