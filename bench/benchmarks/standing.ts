import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { secondsTaken } from "../async.ts";
import { bootAndWarmUp, nextName, timeBareJob } from "../bare-job.ts";
import type { Settings } from "../benchmark.ts";
import { fluxSpec } from "../flux-spec.ts";
import { untilMachineIsIdle } from "../machine.ts";
import { thisBuild, withOperator } from "../operators.ts";
import type { BenchSandbox } from "../sandbox.ts";

const taskCount = 1000;
/** An Indexed Job's rate is taken from fewer pods, since a thousand would take as long as all the other samples. */
const podCount = 100;
const podsAtOnce = 16;

async function measureCluster(sandbox: BenchSandbox, record: Settings["record"]): Promise<void> {
  const name = nextName();
  await sandbox.create(miniClusters, name, { ...fluxSpec(4, ""), interactive: true });
  await sandbox.waitFor(miniClusters, name, ({ status }) => status?.ready === 4);
  await untilMachineIsIdle();
  const submit = () => sandbox.muster("submit", "--into", name, "-N", "4", "--", "true");
  record("a job in a standing cluster", "Muster", await secondsTaken(submit));
  // Each of these commands exits with 0 only if every task did.
  const ways = {
    "1,000 short jobs": `flux submit --cc=1-${taskCount} --wait --quiet true`,
    "1,000 short tasks of one job": `flux run --nodes=4 --tasks-per-node=${taskCount / 4} true`,
  };
  for (const [measure, command] of Object.entries(ways)) {
    await untilMachineIsIdle();
    record(
      measure,
      "Muster",
      await secondsTaken(() => sandbox.muster("shell", name, "--", ...command.split(" "))),
    );
  }
  await sandbox.cleanUp();
}

/** Times work in a Flux cluster that is up already. The floors are Jobs with a pod for each task. */
export async function standingCluster({ rounds, record }: Settings): Promise<void> {
  const sandbox = await bootAndWarmUp();
  await withOperator(sandbox, thisBuild, async () => {
    for (let round = 0; round < rounds; round++) {
      record("a job in a standing cluster", "bare Job", await timeBareJob(sandbox, 4));
      await measureCluster(sandbox, record);
      const seconds = ((await timeBareJob(sandbox, podCount, podsAtOnce)) * taskCount) / podCount;
      for (const measure of ["1,000 short jobs", "1,000 short tasks of one job"])
        record(measure, "bare Job", seconds);
    }
  });
}
