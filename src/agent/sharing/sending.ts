import { hexOf } from "../../protocol/bytes.ts";
import type { FileEntry } from "../../protocol/tree.ts";
import { stampOf } from "../files/scan.ts";
import { typeOf } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import type { Channel } from "./channel.ts";
import type { SharedFolder } from "./folder.ts";

/** Sends the content of files to another sharer. */

const pieceBytes = 2 ** 17;

/** Resolves with whether what was sent is the content that `entry` describes. A log that has grown since still has that. */
async function sendOpenFile(
  channel: Channel,
  file: number,
  entry: FileEntry,
  isAsSeen: boolean,
): Promise<boolean> {
  const before = host.stat(file);
  if (typeOf(before) !== "file") return false;
  for (let at = 0; at < entry.size; ) {
    const bytes = host.read(file, Math.min(pieceBytes, entry.size - at), at);
    if (!bytes?.length) return false;
    at += bytes.length;
    await channel.send({ type: "piece", bytes });
  }
  if (isAsSeen && stampOf(host.stat(file)) === stampOf(before)) return true;
  return hexOf(host.sha256(file, entry.size)) === entry.digest;
}

/** Sends files as the folder last saw them. One that is being rewritten is marked as not whole, and travels later. */
export async function sendFiles(channel: Channel, folder: SharedFolder, paths: string[]): Promise<void> {
  for (const path of paths) {
    const entry = folder.lastSeenAt(path);
    const file = orNothing(() => host.open(`${folder.root}/${path}`, "rn"));
    let isWhole = false;
    try {
      if (file !== undefined && entry?.kind === "file")
        isWhole = await sendOpenFile(channel, file, entry, folder.isAsLastSeen(path));
    } finally {
      if (file !== undefined) host.close(file);
    }
    await channel.send({ type: "file-end", isWhole });
  }
}
