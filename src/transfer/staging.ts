import { createHash } from "node:crypto";
import { lstat, mkdir, mkdtemp, readdir, rename, rm, utimes } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";

/** The temporary folder in which a download arrives. Its name says which process, on which machine, writes to it. */

const stagingName = /^\.muster-partial-(?:([0-9a-f]{8})-(\d+)-)?[A-Za-z0-9]{6}$/;
const machine = createHash("sha256").update(hostname()).digest("hex").slice(0, 8);
const touchMs = 60_000;
const abandonedMs = 3_600_000;

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

/** Another machine may share the folder. Its processes cannot be asked, so their folders are judged by age. */
async function removeIfAbandoned(parent: string, name: string, bin: string): Promise<void> {
  const [isStaging, owner, pid] = stagingName.exec(name) ?? [];
  if (!isStaging) return;
  const stats = await lstat(join(parent, name));
  const hasEnded = owner === machine && !isAlive(Number(pid));
  if (!stats.isDirectory() || !(hasEnded || Date.now() - stats.mtimeMs > abandonedMs)) return;
  // The folder goes in one step, so that a writer that was only asleep fails, and does not deliver half of its files.
  await rename(join(parent, name), bin);
  await rm(bin, { recursive: true });
}

/** Runs `work` with a new staging folder in `parent`, after removing those that killed downloads have left there. */
export async function withStaging<T>(parent: string, work: (staging: string) => Promise<T>): Promise<T> {
  await mkdir(parent, { recursive: true });
  const staging = await mkdtemp(join(parent, `.muster-partial-${machine}-${process.pid}-`));
  const touch = (): void => void utimes(staging, new Date(), new Date()).catch(() => undefined);
  const timer = setInterval(touch, touchMs).unref();
  try {
    // A folder may be another user's, or another download may be removing it too.
    for (const name of await readdir(parent))
      await removeIfAbandoned(parent, name, join(staging, name)).catch(() => undefined);
    return await work(staging);
  } finally {
    clearInterval(timer);
    await rm(staging, { recursive: true, force: true });
  }
}
