import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { NodeSettings } from "./config-files.ts";

/** Identifies a process by its PID and start time. A PID alone may be reused, also after a reboot. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/**
 * The contents of a sandbox's state.json. Each resource is recorded before it is created, so that `down` can
 * always remove it.
 */
export interface State {
  settings: NodeSettings;
  cgroups: string[];
  /** The `unshare` process. When it dies, the kernel ends everything in the sandbox. */
  keeper?: ProcessIdentity;
  /** The names of the sandbox's images. This is unset until the cluster is ready for use. */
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

export function identifyProcess(pid: number): ProcessIdentity | undefined {
  const fields = readIfPresent(`/proc/${pid}/stat`)?.split(") ").at(-1)?.split(" ");
  if (!fields || fields[0] === "Z") return undefined;
  return { pid, started: `${readIfPresent("/proc/sys/kernel/random/boot_id")?.trim()} ${fields[19]}` };
}

export function isRunning(state: State | undefined): state is State & { keeper: ProcessIdentity } {
  return state?.keeper !== undefined && identifyProcess(state.keeper.pid)?.started === state.keeper.started;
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
