import { cpus, totalmem } from "node:os";
import { setTimeout } from "node:timers/promises";
import { run } from "../src/sandbox/commands.ts";
import { secondsTaken, until } from "./async.ts";

export const machine = {
  cpu: cpus()[0]?.model,
  cores: cpus().length,
  gibibytes: Math.round(totalmem() / 2 ** 30),
  node: process.version,
};

/** Waits until the CPUs are three quarters idle, so that cleaning up after one sample does not slow the next. */
export function untilMachineIsIdle(): Promise<void> {
  const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0) / machine.cores;
  return until(async () => {
    const before = idleMs();
    await setTimeout(500);
    return idleMs() - before > 375;
  });
}

/** The seconds that work on files takes, once the disk has nothing left to write and the CPUs are idle. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  await run("sync", []);
  await untilMachineIsIdle();
  return secondsTaken(work);
}
