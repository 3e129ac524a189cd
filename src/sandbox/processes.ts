import { readFileSync } from "node:fs";
import { pause } from "../kube/backoff.ts";
import { SandboxError } from "./layout.ts";

/** Identifies a process by its PID and start time. A PID alone may be reused, also after a reboot. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** The fields of /proc/PID/stat that follow the program's name. */
function statOf(pid: number): string[] | undefined {
  return readIfPresent(`/proc/${pid}/stat`)?.split(") ").at(-1)?.split(" ");
}

export function processGroupOf(pid: number): string | undefined {
  return statOf(pid)?.[2];
}

export function identifyProcess(pid: number): ProcessIdentity | undefined {
  const fields = statOf(pid);
  if (!fields || fields[0] === "Z") return undefined;
  return { pid, started: `${readIfPresent("/proc/sys/kernel/random/boot_id")?.trim()} ${fields[19]}` };
}

export function isAlive({ pid, started }: ProcessIdentity): boolean {
  return identifyProcess(pid)?.started === started;
}

/**
 * Kills a machine's `unshare` process, and resolves when everything on the machine has ended. The child of
 * `unshare` is the machine's process 1, which the kernel ends last.
 */
export async function killMachine(pid: number): Promise<void> {
  const children = readIfPresent(`/proc/${pid}/task/${pid}/children`)?.match(/\d+/g) ?? [];
  const dying = [pid, ...children.map(Number)].flatMap((each) => identifyProcess(each) ?? []);
  process.kill(pid, "SIGKILL");
  for (const deadline = Date.now() + 60_000; dying.some(isAlive); await pause(20)) {
    if (Date.now() > deadline) throw new SandboxError("the sandbox will not stop: its processes do not end");
  }
}
