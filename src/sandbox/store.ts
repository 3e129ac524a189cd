import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Host } from "./layout.ts";

/**
 * Runs `work` while holding a file lock against other processes. The kernel drops the lock if this process
 * dies.
 */
export async function withFileLock<T>(lockFile: string, work: () => Promise<T>): Promise<T> {
  await mkdir(dirname(lockFile), { recursive: true });
  const holder = spawn("flock", [lockFile, "sh", "-c", "echo && exec cat"], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  await once(holder.stdout, "readable");
  holder.stdout.resume();
  try {
    return await work();
  } finally {
    holder.stdin.end();
  }
}

/**
 * Returns a folder in the cache, and builds it on first use. Its name has a hash of `inputs`. A build that throws
 * or is interrupted starts again at the next use, so `build` must not swallow a failure: it would be kept.
 */
export async function cached(
  host: Host,
  name: string,
  inputs: unknown,
  build: (folder: string) => Promise<void>,
): Promise<string> {
  const digest = createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 12);
  const folder = join(host.cache, "store", `${name}-${digest}`);
  const isBuilt = (): boolean => existsSync(`${folder}.done`) && existsSync(folder);
  if (isBuilt()) return folder;
  await withFileLock(`${folder}.lock`, async () => {
    if (isBuilt()) return;
    await rm(`${folder}.done`, { force: true });
    await rm(folder, { recursive: true, force: true });
    await mkdir(folder);
    await build(folder);
    await writeFile(`${folder}.done`, "");
  });
  return folder;
}
