import type { StoredScenario } from "../../src/frisbee/scenario/api/status.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { timestamp } from "../../src/kube/objects.ts";
import { watch } from "../../src/kube/watch.ts";
import type { StoredMiniCluster } from "../../src/minicluster/api/minicluster.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { images } from "../../src/sandbox/layout.ts";
import { until } from "../async.ts";
import type { Settings } from "../benchmark.ts";
import { untilMachineIsIdle } from "../machine.ts";
import { type OperatorProcess, startOperator } from "../operator-process.ts";
import { thisBuild, withOperator } from "../operators.ts";
import { median } from "../report.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";

const minicluster = { runtime: "plain", containers: [{ image: images.mpi, args: ["true"] }] };

/** Runs a Scenario to its end, and calls `onChange` with each change to a MiniCluster meanwhile. */
async function play(
  sandbox: BenchSandbox,
  name: string,
  actions: object[],
  onChange: (cluster: StoredMiniCluster) => void,
): Promise<StoredScenario> {
  const stop = new AbortController();
  const follow = async (): Promise<void> => {
    for await (const event of watch(sandbox.client, miniClusters, { namespace, signal: stop.signal }))
      if ("object" in event) onChange(event.object);
  };
  const followed = follow();
  await sandbox.create(scenarios, name, { actions });
  const ended = await sandbox.waitFor(scenarios, name, ({ status }) => status?.completionTime);
  stop.abort();
  await followed;
  if (ended.status?.phase !== "Success") throw new Error(ended.status?.message);
  await sandbox.deleteAll(scenarios, miniClusters);
  await until(async () => (await sandbox.count(miniClusters)) === 0);
  return ended;
}

/** The milliseconds from the end of each step of a real pipeline to the creation of the next, as one watch sees them. */
async function gapsInPipeline(sandbox: BenchSandbox, name: string): Promise<number[]> {
  const names = Array.from({ length: 11 }, (_, index) => `s${index}`);
  const actions = names.map((each, index) => ({
    name: each,
    action: "MiniCluster",
    minicluster,
    depends: { success: names.slice(0, index).slice(-1) },
  }));
  const times = new Map<string, number>();
  await play(sandbox, name, actions, ({ metadata, status }) => {
    const key = `${metadata.name} ${status?.completionTime ? "ended" : "created"}`;
    if (!times.has(key)) times.set(key, performance.now());
  });
  return names
    .slice(1)
    .map(
      (each, index) => times.get(`${name}-${each} created`)! - times.get(`${name}-${names[index]} ended`)!,
    );
}

/** Runs a sweep whose MiniClusters are only API objects. The benchmark ends each, with three outputs, as it appears. */
async function sweep(
  sandbox: BenchSandbox,
  operator: OperatorProcess,
  name: string,
  points: number,
): Promise<{ cpuMs: number; bytes: number }> {
  await operator.untilSettled();
  const before = operator.cpuSeconds();
  const seen = new Set<string>();
  const writes: Promise<unknown>[] = [];
  const matrix = [{ name: "N", values: [...Array(points).keys()] }];
  const ended = await play(
    sandbox,
    name,
    [{ name: "run", action: "MiniCluster", minicluster, matrix, concurrency: 20 }],
    ({ metadata }) => {
      if (seen.has(metadata.name)) return;
      seen.add(metadata.name);
      const now = timestamp(Date.now());
      const outputs = { SECONDS: "12.345678", ENERGY: "-6.7733681", RESIDUAL: "1.5e-09" };
      const status = {
        phase: "Succeeded",
        size: 1,
        maximumSize: 1,
        selector: "",
        jobid: "",
        readyTime: now,
        completionTime: now,
        outputs,
      };
      writes.push(sandbox.client.patch(miniClusters, { ...metadata, subresource: "status" }, { status }));
    },
  );
  await Promise.all(writes);
  return { cpuMs: ((operator.cpuSeconds() - before) * 1000) / points, bytes: JSON.stringify(ended).length };
}

export async function scenarioSteps({ rounds, record }: Settings): Promise<void> {
  const sandbox = await BenchSandbox.boot();
  for (let round = 0; round < rounds; round++) {
    await withOperator(sandbox, thisBuild, async (operator) => {
      await operator.untilSettled();
      await untilMachineIsIdle();
      const gaps = await gapsInPipeline(sandbox, `pipeline${round}`);
      record("gap between steps", thisBuild.name, median(gaps));
      record("longest gap between steps", thisBuild.name, Math.max(...gaps));
    });
    const args = [thisBuild.program, "operator", "--controllers", "scenario"];
    const operator = await startOperator(sandbox, process.execPath, args, "controller started");
    // The first sweep only warms the compiler up, which would otherwise flatter the larger one.
    await sweep(sandbox, operator, `warm${round}`, 300);
    for (const points of [100, 1000]) {
      const { cpuMs, bytes } = await sweep(sandbox, operator, `sweep${round}-${points}`, points);
      record(`CPU for each of ${points.toLocaleString("en")} points`, thisBuild.name, cpuMs);
      if (points === 1000) record("a Scenario of 1,000 points", thisBuild.name, bytes / 1024);
    }
    await operator.stop();
  }
}
