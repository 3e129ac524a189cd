import { lstat, mkdir, symlink, utimes, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { extract, type Header } from "tar-stream";
import { shown } from "../../../../terminal/names.ts";
import { isWithin } from "./local.ts";

/**
 * Unpacks an archive that a pod has sent, and which is therefore not trusted. It goes into a new folder, nothing is
 * overwritten, and no path leads through a link, so nothing can be written anywhere else.
 */
class Extraction {
  /** What was left out, and why. */
  readonly skipped: string[] = [];
  readonly #folders: Set<string>;
  readonly #names = new Set<string>();

  constructor(private readonly root: string) {
    this.#folders = new Set([root]);
  }

  async add({ name, type, linkname, mode, mtime }: Header, content: AsyncIterable<Buffer>): Promise<void> {
    const path = join(this.root, name);
    if (name.split("/").includes("..") || !isWithin(this.root, path))
      throw new Error(`it sent ${shown(name)}, which leads out of the folder`);
    // Two patterns may match one file. Two names that are not UTF-8 may look the same, and must then fail below.
    if (this.#names.has(path) && !name.includes("\ufffd")) return;
    this.#names.add(path);
    if (type === "directory") return this.#makeFolder(path);
    await this.#makeFolder(dirname(path));
    if (type === "file") {
      await writeFile(path, content, { flag: "wx", mode: (mode & 0o777) | 0o600 });
      await utimes(path, mtime, mtime);
    } else if (type !== "symlink")
      this.skipped.push(`${shown(name)}, which is not a file, a folder or a link`);
    else if (isWithin(this.root, resolve(dirname(path), linkname))) await symlink(linkname, path);
    else this.skipped.push(`${shown(name)}, a link to ${shown(linkname)}, which is outside the folder`);
  }

  async #makeFolder(path: string): Promise<void> {
    if (this.#folders.has(path)) return;
    await this.#makeFolder(dirname(path));
    await mkdir(path).catch(async (error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
      if (!(await lstat(path)).isDirectory())
        throw new Error("it sent a path that leads through a link or a file");
    });
    this.#folders.add(path);
  }
}

/** Unpacks an archive into `root`, which must be empty. Resolves with what was left out, and why. */
export async function extractInto(root: string, archive: AsyncIterable<Buffer>): Promise<string[]> {
  const extraction = new Extraction(resolve(root));
  const entries = extract();
  // A failure of the archive reaches the loop below as well.
  const feeding = pipeline(archive, entries as unknown as NodeJS.WritableStream);
  feeding.catch(() => undefined);
  for await (const entry of entries) {
    await extraction.add(entry.header, entry as AsyncIterable<Buffer>);
    entry.resume();
  }
  await feeding;
  return extraction.skipped;
}
