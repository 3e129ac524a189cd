/**
 * A disk is the folder that holds a volume's files. Disks are mounted on the control plane's machine, from which the
 * mounts propagate to the nodes. So a disk outlasts its node's power, and the kernel unmounts it when the sandbox ends.
 */
import { statSync } from "node:fs";
import { chmod, mkdir, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { run } from "../commands.ts";

/** A disk up to this size is a tmpfs, which enforces the size. A larger one could take too much of the host's memory. */
const largestTmpfsBytes = 256 * 2 ** 20;

function isMounted(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats !== undefined && stats.dev !== statSync(dirname(path)).dev;
}

/** Makes an empty disk that only root can write to. It is safe to call this again after a failure. */
export async function createDisk(path: string, bytes: number): Promise<void> {
  await mkdir(path, { recursive: true });
  if (bytes <= largestTmpfsBytes && !isMounted(path))
    await run("mount", ["-t", "tmpfs", "-o", `size=${bytes}`, "tmpfs", path]);
  await chmod(path, 0o755);
}

export async function growDisk(path: string, bytes: number): Promise<void> {
  // `mount` would otherwise repeat the present options, whose user id is the host's and not valid in a user namespace.
  if (isMounted(path)) await run("mount", ["--options-mode=ignore", "-o", `remount,size=${bytes}`, path]);
}

export async function removeDisk(path: string): Promise<void> {
  if (isMounted(path)) await run("umount", ["--lazy", path]);
  await rm(path, { recursive: true, force: true });
}
