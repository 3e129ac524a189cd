import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { NodeSettings } from "./settings.ts";

/** Identifies a process for good: its id alone may be reused, or survive a reboot. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/** What is recorded of a sandbox, each part before it is made, so that `down` can always undo it. */
export interface State {
  settings: NodeSettings;
  cgroups: string[];
  /** The `unshare` process. When it dies, the kernel ends everything in the sandbox. */
  keeper?: ProcessIdentity;
  /** Set once the cluster is ready for use. */
  images?: string[];
}

function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

export function identify(pid: number): ProcessIdentity | undefined {
  const fields = readIfPresent(`/proc/${pid}/stat`)?.split(") ").at(-1)?.split(" ");
  if (!fields || fields[0] === "Z") return undefined;
  return { pid, started: `${readIfPresent("/proc/sys/kernel/random/boot_id")?.trim()} ${fields[19]}` };
}

export function isRunning(state: State | undefined): state is State & { keeper: ProcessIdentity } {
  return state?.keeper !== undefined && identify(state.keeper.pid)?.started === state.keeper.started;
}

export function readState(folder: string): State | undefined {
  const text = readIfPresent(join(folder, "state.json"));
  return text === undefined ? undefined : (JSON.parse(text) as State);
}

export function writeState(state: State): void {
  const file = join(state.settings.folder, "state.json");
  writeFileSync(`${file}.new`, JSON.stringify(state, null, 2));
  renameSync(`${file}.new`, file);
}
