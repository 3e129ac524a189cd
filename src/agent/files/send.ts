import { hexOf } from "../../protocol/bytes.ts";
import {
  blockBytes,
  type Digest,
  type Doubt,
  type DownloadMessage,
  type WantedFile,
} from "../../protocol/files.ts";
import { typeOf, withFile } from "../system/files.ts";
import { errno, host, isSystemError, orNothing } from "../system/host.ts";
import { sleep } from "../system/loop.ts";
import type { Caller } from "./caller.ts";

/** Reads files for the CLI. They may be changing, so each copy that may be wrong is followed by the reason to doubt it. */

type Reason = Pick<Doubt, "cause" | "message">;

/** The kernel stamps files by a coarse clock, so a second write within this time may leave a file's times as they were. */
const stampMs = 10;

/** A file is sent up to the length that it has at first. */
async function sendOpenFile(caller: Caller, path: string, file: number): Promise<Reason | undefined> {
  const before = host.stat(file);
  if (typeOf(before) !== "file") return { cause: "unreadable", message: "it is no longer a file" };
  if (Math.abs(Date.now() - Number(before.changedAt) * 1000) < stampMs) await sleep(stampMs);
  const { mode, size } = before;
  await caller.write<DownloadMessage>({ type: "file", path, mode, modifiedAt: Number(before.modifiedAt) });
  for (let left = size; left > 0; ) {
    const bytes = host.read(file, Math.min(left, blockBytes));
    if (!bytes?.length) return { cause: "shrank" };
    left -= bytes.length;
    await caller.write<DownloadMessage>({ type: "data", bytes });
  }
  const after = host.stat(file);
  return after.changedAt === before.changedAt && after.size === size ? undefined : { cause: "changed" };
}

export async function sendFile(caller: Caller, { path }: WantedFile): Promise<void> {
  let reason: Reason | undefined;
  try {
    const file = host.open(path, "rn");
    reason = await sendOpenFile(caller, path, file).finally(() => host.close(file));
  } catch (error) {
    if (!isSystemError(error)) throw error;
    reason = { cause: error.errno === errno.ENOENT ? "vanished" : "unreadable", message: error.message };
  }
  if (reason) await caller.write<Doubt>({ type: "doubt", path, ...reason });
}

/** The digest of a file's first bytes, if it can be read. */
export function digestOf(path: string, size: number): string | undefined {
  return orNothing(() => withFile(host.open(path, "rn"), (file) => hexOf(host.sha256(file, size))));
}

export async function sendDigest(caller: Caller, { path, size = 0 }: WantedFile): Promise<void> {
  const sha256 = digestOf(path, size);
  if (sha256) await caller.write<Digest>({ type: "digest", path, sha256 });
}
