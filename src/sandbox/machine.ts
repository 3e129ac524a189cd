import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ownCgroups, systemCgroup } from "./cgroups.ts";
import { SandboxError } from "./layout.ts";
import { addressPlans, bridge } from "./network.ts";
import type { Machine, Settings } from "./settings.ts";
import { asRoot } from "./user-namespace.ts";

/** The one message that a machine's supervisor is sent. */
export interface Assignment {
  settings: Settings;
  machine: Machine;
}

const namespaces = ["--pid", "--net", "--mount", "--uts", "--ipc", "--mount-proc", "--fork", "--kill-child"];

/** The words to put before a command so that it runs in these cgroups. */
function inCgroups(cgroups: string[]): string[] {
  const script = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"';
  return ["/bin/sh", "-c", script, "sh", ...cgroups, "--"];
}

/** The words to put before a command so that it sees these cgroups as the roots of their hierarchies. */
function confinedTo(cgroups: string[]): string[] {
  if (cgroups.length === 0) return [];
  // Under cgroup v2, no process may stay in a cgroup whose children have limits.
  const system = cgroups.map((cgroup) => join(cgroup, systemCgroup));
  return [...inCgroups(cgroups), "unshare", "--cgroup", ...inCgroups(system)];
}

function scriptArguments({ settings, machine }: Assignment, cgroups: string[]): string[] {
  const plans = addressPlans[settings.ipFamily];
  const hierarchies = cgroups.length > 0 ? ownCgroups().map(({ controllers }) => controllers || "v2") : [];
  return [
    machine.name,
    bridge,
    `02:00:0a:58:${machine.index.toString(16).padStart(2, "0")}:01`,
    plans.map(({ address, prefixLength }) => `${address(machine.index, 1)}/${prefixLength}`).join(" "),
    plans.map(({ services }) => services).join(" "),
    hierarchies.join(" "),
  ];
}

function logOf({ folder }: Machine): string {
  return join(folder, "logs/sandbox.log");
}

/** Makes a machine's namespaces, detached from this process. The machine lives as long as the child does. */
export function spawnMachine(assignment: Assignment, cgroups: string[]): ChildProcess {
  const { settings, machine } = assignment;
  // A separate node receives the mounts of the control plane's machine, which holds the volumes' disks.
  const propagation = machine.index > 0 ? "slave" : "private";
  const [program = "", ...args] = [
    ...asRoot,
    ...confinedTo(cgroups),
    ...["unshare", ...namespaces, `--propagation=${propagation}`],
    ...["bash", join(settings.folder, "machine.sh"), ...scriptArguments(assignment, cgroups)],
    ...[process.execPath, fileURLToPath(new URL("./sandbox-node.cjs", import.meta.url))],
  ];
  const log = openSync(logOf(machine), "a");
  const child = spawn(program, args, {
    cwd: machine.folder,
    env: settings.programs.nodeEnv,
    detached: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  return child;
}

/**
 * Has the supervisor of a new machine start its components, which are not ready yet when this resolves. The
 * control plane's is also given the host's socket for the API server.
 */
export async function assign(child: ChildProcess, assignment: Assignment, listener?: Server): Promise<void> {
  await new Promise<void>((resolve, reject) => {
    child.on("message", (step) => (step === "started" ? resolve() : child.send(assignment, listener)));
    child.on("error", reject);
    child.once("disconnect", () => {
      const log = readFileSync(logOf(assignment.machine), "utf8").trim();
      reject(new SandboxError(`the sandbox could not start: ${log}`));
    });
  });
  child.removeAllListeners("disconnect").disconnect();
}
