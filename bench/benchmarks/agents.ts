import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Swarm } from "../agent-swarm.ts";
import { until } from "../async.ts";
import type { Settings } from "../benchmark.ts";

const shortLines = 10;
/** These lines make 256 KiB, which is more than a task's pipe and its link can hold. */
const floodLines = 4096;

/** In each attempt the tasks print a little and wait. In the second, once the pipe `gate` is open, they flood the log. */
const script = `seq ${shortLines}; [ "$MUSTER_ATTEMPT" = 2 ] || exec sleep 3600
: <gate; : >"flooding-$MUSTER_TASK"; exec seq -f %063.0f ${floodLines}`;

/** The lead's CPU in each of the three phases, and its peak memory. */
async function measure(size: number): Promise<Record<"start" | "loss" | "flood" | "mebibytes", number>> {
  const swarm = await Swarm.open(size, script);
  const gate = join(swarm.folder, "gate");
  try {
    execFileSync("mkfifo", [gate]);
    let lines = 0;
    swarm.log.on("data", (data: Buffer) => {
      for (let at = data.indexOf(10); at >= 0; at = data.indexOf(10, at + 1)) lines++;
    });
    for (let rank = 0; rank < size; rank++) swarm.start(rank);
    await until(() => lines === size * shortLines, 100, 300);
    const first = swarm.usage()!;
    await swarm.kill(1);
    swarm.start(1);
    await until(() => lines === 2 * size * shortLines, 100, 300);
    const second = swarm.usage()!;
    swarm.log.pause();
    const openGate = openSync(gate, "r+");
    const flooding = (): number =>
      readdirSync(swarm.folder).filter((name) => name.startsWith("flooding-")).length;
    await until(() => flooding() === size, 200, 300);
    closeSync(openGate);
    // The log stays unread until every link has filled, which is when the lead holds the most.
    await setTimeout(3000);
    swarm.log.resume();
    let last = swarm.usage()!;
    await until(() => (last = swarm.usage() ?? last) && swarm.hasLeadExited, 10, 300);
    const { exitCode, attempts } = swarm.report;
    if (exitCode !== 0 || attempts !== 2)
      throw new Error(`the lead reported ${JSON.stringify(swarm.report)}`);
    await until(() => lines === size * (2 * shortLines + floodLines), 20, 10);
    return {
      start: first.cpuSeconds,
      loss: second.cpuSeconds - first.cpuSeconds,
      flood: last.cpuSeconds - second.cpuSeconds,
      mebibytes: last.peakMebibytes,
    };
  } finally {
    await swarm.close();
  }
}

/** Measures what 100 and 1,000 real agents cost their lead. They are processes of this machine, so it needs no cluster. */
export async function manyAgents({ rounds, record }: Settings): Promise<void> {
  for (let round = 0; round < rounds; round++) {
    for (const size of [100, 1000]) {
      const { start, loss, flood, mebibytes } = await measure(size);
      const agents = `${size.toLocaleString("en")} agents`;
      record(`the lead's CPU to start ${agents}`, "Muster", start);
      record(`the lead's CPU for a loss among ${agents}`, "Muster", loss);
      record(`the lead's CPU for a flood of ${agents}`, "Muster", flood);
      record(`the lead's memory with ${agents}`, "Muster", mebibytes);
    }
  }
}
