import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { until } from "./async.ts";
import type { BenchSandbox } from "./sandbox.ts";

export interface OperatorProcess {
  cpuSeconds: () => number;
  /** The most memory that has been resident since the process started. */
  peakMebibytes: () => number;
  /** Resolves once the process has used almost no CPU for two seconds. */
  untilSettled: () => Promise<void>;
  /** Whether the process has exited, as an operator does when it loses its Lease. */
  hasExited: () => boolean;
  log: () => string;
  stop: () => Promise<void>;
}

const running = new Set<ChildProcess>();

/** Kills the operators that were started and not stopped, as happens when a benchmark fails. */
export function killOperators(): void {
  for (const child of running) child.kill("SIGKILL");
}

/** Starts an operator against the sandbox, and resolves once `readyText` appears in its log. */
export async function startOperator(
  sandbox: BenchSandbox,
  program: string,
  args: string[],
  readyText: string,
): Promise<OperatorProcess> {
  const logFile = join(sandbox.folder, `${basename(program)}.log`);
  const output = openSync(logFile, "w");
  const child = spawn(program, args, {
    env: { ...process.env, KUBECONFIG: sandbox.accountKubeconfig },
    stdio: ["ignore", output, output],
  });
  closeSync(output);
  running.add(child);
  const exited = once(child, "exit").finally(() => running.delete(child));
  await until(() => {
    const log = readFileSync(logFile, "utf8");
    if (child.exitCode !== null) throw new Error(`${program} ended: ${log.slice(-1000)}`);
    return log.includes(readyText);
  });
  const readProc = (name: string) => readFileSync(`/proc/${child.pid}/${name}`, "utf8");
  // A thread's schedstat begins with its CPU time in nanoseconds. The process's stat counts only in steps of 10 ms.
  const cpuSeconds = () =>
    readdirSync(`/proc/${child.pid}/task`).reduce(
      (sum, thread) => sum + Number.parseInt(readProc(`task/${thread}/schedstat`), 10),
      0,
    ) / 1e9;
  return {
    cpuSeconds,
    hasExited: () => !running.has(child),
    log: () => readFileSync(logFile, "utf8"),
    peakMebibytes: () => Number(/VmHWM:\s*(\d+)/.exec(readProc("status"))?.[1]) / 1024,
    untilSettled: () =>
      until(async () => {
        const before = cpuSeconds();
        await setTimeout(2000);
        return cpuSeconds() - before < 0.03;
      }),
    stop: async () => {
      child.kill("SIGTERM");
      await exited;
    },
  };
}
