import { readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Swarm } from "../agent-swarm.ts";
import { until } from "../async.ts";
import type { Settings } from "../benchmark.ts";

const shortLines = 10;
/** These lines make 256 KiB, which is more than a task's pipe and its link can hold. */
const floodLines = 4096;

/** In the first attempt each task prints a little and waits. In the second it floods the log, and succeeds. */
const script = `if [ "$MUSTER_ATTEMPT" = 1 ]; then seq ${shortLines}; exec sleep 3600; fi
: >"flooding-$MUSTER_TASK"; exec seq -f %063.0f ${floodLines}`;

/** The lead's CPU until every task has printed, its CPU from then to the end, and its peak memory. */
async function measure(
  size: number,
): Promise<[startSeconds: number, rerunSeconds: number, mebibytes: number]> {
  const swarm = await Swarm.open(size, script);
  try {
    let lines = 0;
    swarm.log.on("data", (data: Buffer) => {
      for (let at = data.indexOf(10); at >= 0; at = data.indexOf(10, at + 1)) lines++;
    });
    for (let rank = 0; rank < size; rank++) swarm.start(rank);
    await until(() => lines === size * shortLines, 100, 300);
    const first = swarm.usage()!;
    swarm.log.pause();
    await swarm.kill(1);
    swarm.start(1);
    const flooding = (): number =>
      readdirSync(swarm.folder).filter((name) => name.startsWith("flooding-")).length;
    await until(() => flooding() === size, 200, 300);
    // The log stays unread until every link has filled, which is when the lead holds the most.
    await setTimeout(3000);
    swarm.log.resume();
    let last = swarm.usage()!;
    await until(() => (last = swarm.usage() ?? last) && swarm.hasLeadExited, 10, 300);
    const { exitCode, attempts } = swarm.report;
    if (exitCode !== 0 || attempts !== 2)
      throw new Error(`the lead reported ${JSON.stringify(swarm.report)}`);
    await until(() => lines === size * (shortLines + floodLines), 20, 10);
    return [first.cpuSeconds, last.cpuSeconds - first.cpuSeconds, last.peakMebibytes];
  } finally {
    await swarm.close();
  }
}

/** Measures what 100 and 1,000 real agents cost their lead. They are processes of this machine, so it needs no cluster. */
export async function manyAgents({ rounds, record }: Settings): Promise<void> {
  for (let round = 0; round < rounds; round++) {
    for (const size of [100, 1000]) {
      const [start, rerun, memory] = await measure(size);
      const agents = `${size.toLocaleString("en")} agents`;
      record(`the lead's CPU to start ${agents}`, "Muster", start);
      record(`the lead's CPU for a loss and a flood of ${agents}`, "Muster", rerun);
      record(`the lead's memory with ${agents}`, "Muster", memory);
    }
  }
}
