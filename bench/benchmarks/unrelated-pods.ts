import { pods } from "../../src/kube/resources.ts";
import { inParallel } from "../async.ts";
import type { Settings } from "../benchmark.ts";
import { withOperator } from "../operators.ts";
import { BenchSandbox } from "../sandbox.ts";

/** No scheduler has this name, so the pods never run. */
const podSpec = {
  schedulerName: "nobody",
  automountServiceAccountToken: false,
  containers: [{ name: "main", image: "none" }],
};

/** Measures the operator's memory in an empty cluster, and then beside 10,000 pods that it does not own. */
export async function unrelatedPods({ rounds, builds, record }: Settings): Promise<void> {
  const sandbox = await BenchSandbox.boot();
  await sandbox.stopControllerManager();
  const measureMemory = async (measure: string) => {
    for (let round = 0; round < rounds; round++)
      for (const build of builds)
        await withOperator(sandbox, build, async (operator) => {
          await operator.untilSettled();
          record(measure, build.name, operator.peakMebibytes());
        });
  };
  await measureMemory("memory when idle");
  const names = Array.from({ length: 10_000 }, (_, index) => `p${index}`);
  await inParallel(names, 16, (name) => sandbox.create(pods, name, podSpec));
  await measureMemory("memory beside 10,000 pods");
}
