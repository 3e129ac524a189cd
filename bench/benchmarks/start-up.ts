import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { images } from "../../src/sandbox/layout.ts";
import { requestCount } from "../api-requests.ts";
import { secondsTaken, until } from "../async.ts";
import { bootAndWarmUp, nextName, timeBareJob, untilJobIsComplete } from "../bare-job.ts";
import type { Settings } from "../benchmark.ts";
import { fluxSpec, viewSpec } from "../flux-spec.ts";
import { withOperator } from "../operators.ts";
import type { BenchSandbox } from "../sandbox.ts";

const sizes = [4, 16];
const mpichSpec = {
  runtime: "mpich",
  size: 4,
  tasks: 4,
  containers: [{ image: images.mpi, command: "mpi-hello" }],
};

/** The seconds from creating a MiniCluster until its first task creates a file on the host. */
async function timeFirstTask(sandbox: BenchSandbox, size: number, specOf = fluxSpec): Promise<number> {
  const name = nextName();
  const shared = sandbox.sharedVolume();
  const spec = specOf(size, `touch /shared/${name}`, { shared });
  const seconds = await secondsTaken(async () => {
    await sandbox.create(miniClusters, name, spec);
    await until(() => existsSync(join(shared.hostPath, name)), 10, 180);
  });
  await sandbox.cleanUp();
  return seconds;
}

/** The Flux Operator's Job completes even if the work fails, so only the output shows that it ran. */
async function checkMpiOutput(sandbox: BenchSandbox, name: string): Promise<void> {
  if ((await sandbox.leadLog(name)).match(/^rank \d\/4 on \S+ sum 6/gm)?.length !== 4)
    throw new Error(`${name} did not run four ranks`);
}

/** The seconds from creating a MiniCluster until its Job is complete, and the operator's requests for it. */
async function timeMpiJob(
  sandbox: BenchSandbox,
  spec: object,
): Promise<{ seconds: number; requests: number }> {
  const name = nextName();
  const requestsBefore = await requestCount(sandbox.client);
  const seconds = await secondsTaken(async () => {
    await sandbox.create(miniClusters, name, spec);
    await untilJobIsComplete(sandbox, name);
  });
  // The operator makes its last requests just after the Job completes.
  await setTimeout(1000);
  const requests = (await requestCount(sandbox.client)) - requestsBefore;
  await checkMpiOutput(sandbox, name);
  await sandbox.cleanUp();
  return { seconds, requests };
}

/**
 * Times the first task where DNS caches answers for 30 seconds. The Flux Operator's time is then spent waiting
 * for DNS, so its build without a rate limit is left out.
 */
export async function startUpWithDnsCache({ rounds, builds, peers, record }: Settings): Promise<void> {
  const sandbox = await bootAndWarmUp("--dns-cache", "30");
  for (let round = 0; round < rounds; round++)
    for (const operator of [...builds, ...peers.slice(0, 1)])
      await withOperator(sandbox, operator, async () => {
        for (const size of sizes)
          record(`first task, ${size} pods, DNS cached`, operator.name, await timeFirstTask(sandbox, size));
      });
}

/** Times the first task, and a whole MPI job, where DNS caches nothing. The floor is a bare Job. */
export async function startUp({ rounds, builds, peers, record }: Settings): Promise<void> {
  const sandbox = await bootAndWarmUp("--dns-cache", "0");
  for (let round = 0; round < rounds; round++) {
    for (const size of sizes) record(`bare Job, ${size} pods`, "floor", await timeBareJob(sandbox, size));
    for (const operator of [...builds, ...peers])
      await withOperator(sandbox, operator, async () => {
        const { name } = operator;
        for (const size of sizes)
          record(`first task, ${size} pods`, name, await timeFirstTask(sandbox, size));
        record("first task with a view, 4 pods", name, await timeFirstTask(sandbox, 4, viewSpec));
        const { seconds, requests } = await timeMpiJob(sandbox, fluxSpec(4, "mpi-hello"));
        record("requests for a MiniCluster", name, requests);
        record("complete under Flux", name, seconds);
        // Only Muster can run MPI without Flux.
        if (!peers.includes(operator))
          record("complete under MPICH", name, (await timeMpiJob(sandbox, mpichSpec)).seconds);
      });
  }
}
