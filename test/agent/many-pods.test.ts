import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import { expect, it, onTestFinished } from "vitest";
import { isolation, Swarm } from "../../bench/agent-swarm.ts";
import { agentFolder } from "../support/local-pod.ts";
import { numbers } from "../support/output.ts";
import { until } from "../support/until.ts";

const canIsolate = spawnSync("setpriv", ["unshare", ...isolation, "true"]).status === 0;

it.runIf(canIsolate)(
  "forty pods join, print, lose one of them, and succeed with its replacement",
  { timeout: 180_000 },
  async () => {
    const [size, lines] = [40, 2000];
    const script = `seq -f "$MUSTER_ATTEMPT $MUSTER_TASK %g" ${lines}; [ "$MUSTER_ATTEMPT" = 2 ] || exec sleep 600`;
    const swarm = await Swarm.open(size, script, agentFolder);
    onTestFinished(() => swarm.close());
    const printed = {};
    let count = 0;
    createInterface({ input: swarm.log }).on("line", (line) => {
      const [attempt, task, number] = line.split(" ");
      printed[`${attempt} ${task}`] = `${printed[`${attempt} ${task}`] ?? ""}${number}\n`;
      count++;
    });
    for (let rank = 0; rank < size; rank++) swarm.start(rank);
    await until(() => count >= size * lines);
    await swarm.kill(17);
    swarm.start(17);
    await until(() => swarm.hasLeadExited && count >= swarm.report.lines);
    expect(swarm.report).toMatchObject({ exitCode: 0, attempts: 2, lines: 2 * size * lines });
    expect(Object.values(printed).map((text) => text === numbers(1, lines))).toEqual(
      Array(2 * size).fill(true),
    );
  },
);
