import { type FileHandle, mkdir, open } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Doubt, DownloadMessage, FileMessage } from "../protocol/files.ts";
import { shown } from "../terminal/names.ts";
import { bytesOf, fromPodText } from "./raw-names.ts";

/**
 * What a pod sends is not trusted. It goes into a new folder, in which only files and folders are made, and no path
 * leads upwards. So nothing can be written anywhere else.
 */
export function pathIn(root: string, name: string): string {
  if (join(".", name).split(/[\\/]/).includes(".."))
    throw new Error(`it sent ${shown(name)}, which leads out of the folder`);
  return join(root, join(".", name));
}

/** What a pod has sent of each file, by the file's path there. */
export interface Extracted {
  sizes: Map<string, number>;
  doubts: Map<string, Doubt>;
}

interface OpenCopy {
  path: string;
  file: FileHandle;
  modifiedAt: Date;
}

async function complete({ file, modifiedAt }: OpenCopy): Promise<void> {
  await file.utimes(modifiedAt, modifiedAt);
  await file.close();
}

/** Writes the files that a pod sends into `root`, and overwrites none. `onData` is told the size of each piece. */
export async function extractInto(
  root: string,
  messages: AsyncIterable<DownloadMessage>,
  onData: (size: number) => void = () => undefined,
): Promise<Extracted> {
  const { sizes, doubts }: Extracted = { sizes: new Map(), doubts: new Map() };
  const folders = new Set<string>();
  let copy: OpenCopy | undefined;
  const begin = async ({ mode, modifiedAt, ...file }: FileMessage & { type: "file" }): Promise<OpenCopy> => {
    if (copy) await complete(copy);
    const path = fromPodText(file.path);
    const local = pathIn(root, path);
    if (!folders.has(dirname(local))) await mkdir(bytesOf(dirname(local)), { recursive: true });
    folders.add(dirname(local));
    sizes.set(path, 0);
    return {
      path,
      file: await open(bytesOf(local), "wx", (mode & 0o777) | 0o600),
      modifiedAt: new Date(modifiedAt * 1000),
    };
  };
  try {
    for await (const message of messages) {
      if (message.type === "doubt") doubts.set(fromPodText(message.path), message);
      else if (message.type === "file") copy = await begin(message);
      else if (message.type === "data" && copy) {
        await copy.file.writeFile(message.bytes);
        sizes.set(copy.path, sizes.get(copy.path)! + message.bytes.length);
        onData(message.bytes.length);
      }
    }
    if (copy) await complete(copy);
  } finally {
    await copy?.file.close();
  }
  return { sizes, doubts };
}
