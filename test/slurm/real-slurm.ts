import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import bootScript from "./real-slurm.sh";

const PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** The Debian package of each program that the cluster needs. */
const packages = {
  slurmctld: "slurmctld",
  slurmd: "slurmd",
  sbatch: "slurm-client",
  ip: "iproute2",
  unshare: "util-linux",
};

export interface RunOptions {
  /** An absolute path, which must not be under /run. */
  cwd?: string;
  /** The command has these, PATH and SLURM_CONF, and none of this process's variables. */
  variables?: Record<string, string>;
  input?: string;
}

export interface Finished {
  code: number;
  stdout: string;
  stderr: string;
}

/** A private Slurm whose nodes, c-0 to c-3, have 4 CPUs each and share this machine's files. */
export interface RealSlurm {
  /** Runs a command as on a login node. Rejects if the command is killed, as it is by `stop`. */
  run(command: string[], options?: RunOptions): Promise<Finished>;
  /** Ends every process of the cluster. That also happens by itself when this process ends. */
  stop(): Promise<void>;
}

/** Why this machine cannot run a real Slurm, or undefined if it can. */
export function whyNoRealSlurm(): string | undefined {
  const missing = Object.entries(packages).filter(
    ([program]) => spawnSync("/bin/sh", ["-c", `command -v ${program}`], { env: { PATH } }).status !== 0,
  );
  if (missing.length > 0)
    return `this machine lacks ${missing.map(([program, from]) => `${program} (Debian's ${from})`).join(", ")}`;
  return process.getuid?.() === 0 ? undefined : "only root can run its daemons";
}

export async function startRealSlurm(): Promise<RealSlurm> {
  const obstacle = whyNoRealSlurm();
  if (obstacle) throw new Error(`Cannot start a real Slurm: ${obstacle}.`);

  const namespaces = ["--net", "--pid", "--mount", "--uts"];
  const unshare = spawn(
    "unshare",
    [...namespaces, "--mount-proc", "--fork", "--kill-child", "bash", "-c", bootScript],
    { env: { PATH } },
  );
  const errors = text(unshare.stderr);
  const ended = once(unshare, "close");
  const ready = await Promise.race([once(unshare.stdout, "data").then(() => true), ended.then(() => false)]);
  if (!ready) throw new Error(`Cannot start a real Slurm: ${(await errors).trim()}`);
  const init = readFileSync(`/proc/${unshare.pid}/task/${unshare.pid}/children`, "utf8").trim();

  return {
    async run(command, { cwd = "/", variables, input } = {}) {
      // The folder is entered last, because joining a mount namespace resets it.
      const child = spawn("nsenter", ["--target", init, ...namespaces, "env", "--chdir", cwd, ...command], {
        env: { PATH, SLURM_CONF: "/run/slurm/slurm.conf", ...variables },
      });
      // A command may end without reading its input.
      child.stdin.on("error", () => {}).end(input);
      const [stdout, stderr] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ]);
      if (child.exitCode === null) throw new Error(`${command[0]} was killed by ${child.signalCode}`);
      return { code: child.exitCode, stdout, stderr };
    },
    async stop() {
      unshare.stdin.end();
      await ended;
    },
  };
}
