import { mkdir, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { extract } from "tar-stream";
import { shown } from "../../../terminal/names.ts";
import { bytesOf, pathFrom } from "./raw-names.ts";

/**
 * What a pod sends is not trusted. It goes into a new folder, in which only files and folders are made, and no path
 * leads upwards. So nothing can be written anywhere else.
 */
export function pathIn(root: string, name: string): string {
  if (join(".", name).split(/[\\/]/).includes(".."))
    throw new Error(`it sent ${shown(name)}, which leads out of the folder`);
  return join(root, join(".", name));
}

/** Unpacks the files of an archive into `root`, and overwrites none. Resolves with the size of each, by its name. */
export async function extractInto(
  root: string,
  archive: AsyncIterable<Buffer>,
): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  const folders = new Set<string>();
  const entries = extract({ filenameEncoding: "latin1" } as object);
  // A failure of the archive reaches the loop below as well.
  const feeding = pipeline(archive, entries as unknown as NodeJS.WritableStream);
  feeding.catch(() => undefined);
  for await (const entry of entries) {
    const { type, mode, mtime, size } = entry.header;
    const name = pathFrom(Buffer.from(entry.header.name, "latin1"));
    if (type === "file") {
      const path = pathIn(root, name);
      if (!folders.has(dirname(path))) await mkdir(bytesOf(dirname(path)), { recursive: true });
      folders.add(dirname(path));
      await writeFile(bytesOf(path), entry as AsyncIterable<Buffer>, {
        flag: "wx",
        mode: (mode & 0o777) | 0o600,
      });
      await utimes(bytesOf(path), mtime, mtime);
      sizes.set(name, size);
    }
    entry.resume();
  }
  await feeding;
  return sizes;
}
