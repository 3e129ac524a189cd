import { mkdir, rm } from "node:fs/promises";
import { buffer, text } from "node:stream/consumers";
import { byteSize, type Meter } from "../../../terminal/meter.ts";
import { shown } from "../../../terminal/names.ts";
import { extractInto, pathIn } from "./extract.ts";
import { type Entry, type Listing, parseListing } from "./listing.ts";
import { digestOf } from "./merge.ts";
import type { PodTransfer } from "./pod-transfer.ts";
import { bytesOf } from "./raw-names.ts";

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
const vanished = /No such file or directory$|File removed before we read it$/;

/** Describes what the patterns match. It also resolves with what the pod could not look into. */
export async function listFiles(
  { pod, from }: Source,
  patterns: string[],
): Promise<Listing & { problems: string[] }> {
  const [bytes, remarks] = await pod.retrying(() => pod.read(["list", from, ...patterns], [], buffer));
  const lines = Buffer.from(remarks, "latin1").toString().split("\n");
  const problems = lines.filter((line) => /^stat: |: command not found$/.test(line) && !vanished.test(line));
  return { ...parseListing(bytes), problems: problems.map((line) => line.replace(/^stat: /, "")) };
}

/** What tar said of each file that it names. If it said anything else, no file is trusted. */
function remarksOn(files: Entry[], remarks: string): Map<Entry, string> {
  const found = new Map<Entry, string>();
  const others = new Set(Array.from(remarks.matchAll(/^tar: /gm), ({ index }) => index));
  const lineFrom = (at: number): string => remarks.slice(at, remarks.indexOf("\n", at));
  for (const file of others.size > 0 ? files : []) {
    const start = `tar: ${bytesOf(file.path).toString("latin1")}: `;
    for (let at = remarks.indexOf(start); at >= 0; at = remarks.indexOf(start, at + 1)) {
      others.delete(at);
      if (!found.has(file)) found.set(file, lineFrom(at + start.length).replace(/^Warning: /, ""));
    }
  }
  const [other] = others;
  return other === undefined
    ? found
    : new Map(files.map((file) => [file, found.get(file) ?? lineFrom(other)]));
}

function removeCopy(into: string, { name }: Entry): Promise<void> {
  return rm(bytesOf(pathIn(into, name)), { force: true });
}

/** Copies the files once. Resolves with the sizes of the copies, and with the reason to doubt some of them. */
function copyOnce(
  { pod, from }: Source,
  files: Entry[],
  into: string,
  meter: Meter,
): Promise<{ sizes: Map<string, number>; doubts: Map<Entry, string> }> {
  return pod.retrying(async () => {
    let received = 0;
    async function* measured(archive: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      for await (const block of archive) {
        yield block;
        [received, meter.done] = [received + block.length, meter.done + block.length];
      }
    }
    try {
      const paths = files.map(({ path }) => path);
      const [sizes, remarks] = await pod.read(["get", from], paths, (data) =>
        extractInto(into, measured(data)),
      );
      const doubts = remarksOn(files, remarks);
      for (const file of files)
        if (!sizes.has(file.path) && !doubts.has(file)) doubts.set(file, "it is no longer a file");
      return { sizes, doubts };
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
  files: Entry[],
  sizes: Map<string, number>,
  into: string,
): Promise<Entry[]> {
  const copied = files.filter(({ path }) => sizes.has(path));
  if (copied.length === 0) return [];
  const items = copied.map(({ path }) => `${sizes.get(path)} ${path}`);
  const [answer] = await pod.retrying(() => pod.read(["sum", from], items, text));
  const sums = answer.split("\n");
  const confirmed: Entry[] = [];
  for (const [at, file] of copied.entries())
    if (sums[at]?.startsWith(await digestOf(pathIn(into, file.name)))) confirmed.push(file);
  return confirmed;
}

async function copyFiles(source: Source, all: Entry[], into: string, meter: Meter): Promise<Findings> {
  const warnings: string[] = [];
  let doubted = new Map(all.map((file) => [file, ""]));
  for (let round = 1; round <= rounds && doubted.size > 0; round++) {
    const { sizes, doubts } = await copyOnce(source, [...doubted.keys()], into, meter);
    for (const file of await findTrueCopies(source, [...doubts.keys()], sizes, into)) {
      doubts.delete(file);
      const size = byteSize(sizes.get(file.path)!);
      warnings.push(`${shown(file.name)} is still being written, and the copy has its first ${size}`);
    }
    for (const file of doubts.keys()) await removeCopy(into, file);
    doubted = doubts;
  }
  const problems: string[] = [];
  for (const [{ name }, why] of doubted) {
    // A temporary file in a matched folder may go at any time, and nothing is lost with it.
    if (vanished.test(why)) warnings.push(`${shown(name)} was removed before it could be read`);
    else problems.push(`${shown(name)}: ${/changed as|shrank/.test(why) ? "it is being rewritten" : why}`);
  }
  return { warnings, problems };
}

const reasonsToLeaveOut: Partial<Record<Entry["kind"], string>> = {
  astray: "a link to nothing, or to a folder above itself",
  other: "which is not a file, a folder or a link",
};

/** Copies the files and folders among these entries into the new local folder `into`. */
export async function receive(
  source: Source,
  entries: Entry[],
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
