import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { miniClusters } from "../../src/kinds/minicluster/api/minicluster.ts";
import { openLog } from "../../src/kube/logs.ts";
import { jobs, pods } from "../../src/kube/resources.ts";
import { images } from "../../src/sandbox/layout.ts";
import { requestCount } from "../api-requests.ts";
import { secondsTaken, until } from "../async.ts";
import type { Settings } from "../benchmark.ts";
import { fluxSpec } from "../flux-spec.ts";
import { withOperator } from "../operators.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";

const sizes = [4, 16];
const mpichSpec = {
  runtime: "mpich",
  size: 4,
  tasks: 4,
  containers: [{ image: images.mpi, command: "mpi-hello" }],
};

let serial = 0;

/** Each sample has a new name, so that it finds nothing of an earlier one in the DNS cache. */
const nextName = () => `b${serial++}`;

function untilJobIsComplete(sandbox: BenchSandbox, name: string): Promise<unknown> {
  return sandbox.waitFor(jobs, name, ({ status }) =>
    status?.conditions?.some(({ type }) => type === "Complete"),
  );
}

/** The seconds that Kubernetes alone takes to complete an Indexed Job whose pods run `true`. */
async function timeBareJob(sandbox: BenchSandbox, size: number): Promise<number> {
  const name = nextName();
  const spec = {
    restartPolicy: "Never",
    containers: [{ name: "main", image: images.flux, command: ["true"] }],
  };
  const seconds = await secondsTaken(async () => {
    await sandbox.create(jobs, name, {
      completionMode: "Indexed",
      completions: size,
      parallelism: size,
      template: { spec },
    });
    await untilJobIsComplete(sandbox, name);
  });
  await sandbox.cleanUp();
  return seconds;
}

/** The seconds from creating a MiniCluster until its first task creates a file on the host. */
async function timeFirstTask(sandbox: BenchSandbox, size: number): Promise<number> {
  const name = nextName();
  const hostPath = join(sandbox.folder, "shared");
  mkdirSync(hostPath, { recursive: true });
  const spec = fluxSpec(size, `touch /shared/${name}`, { shared: { path: "/shared", hostPath } });
  const seconds = await secondsTaken(async () => {
    await sandbox.create(miniClusters, name, spec);
    await until(() => existsSync(join(hostPath, name)), 10, 180);
  });
  await sandbox.cleanUp();
  return seconds;
}

/** The Flux Operator's Job completes even if the work fails, so only the output shows that it ran. */
async function checkMpiOutput({ client }: BenchSandbox, name: string): Promise<void> {
  const labelSelector = `job-name=${name},batch.kubernetes.io/job-completion-index=0`;
  const [lead] = await client.list(pods, { namespace, labelSelector });
  const log =
    lead && (await text(await openLog(client, lead, { container: lead.spec?.containers[0]?.name })));
  if (log?.match(/^rank \d\/4 on \S+ sum 6/gm)?.length !== 4)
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

async function bootAndWarmUp(dnsCacheSeconds: number): Promise<BenchSandbox> {
  const sandbox = await BenchSandbox.bootWithFlux(dnsCacheSeconds);
  // This Job warms the node up, so that the first sample does not pay for the image's first use.
  await timeBareJob(sandbox, 1);
  return sandbox;
}

/**
 * Times the first task where DNS caches answers for 30 seconds. The Flux Operator's time is then spent waiting
 * for DNS, so its build without a rate limit is left out.
 */
export async function startUpWithDnsCache({ rounds, builds, peers, record }: Settings): Promise<void> {
  const sandbox = await bootAndWarmUp(30);
  for (let round = 0; round < rounds; round++)
    for (const operator of [...builds, ...peers.slice(0, 1)])
      await withOperator(sandbox, operator, async () => {
        for (const size of sizes)
          record(`first task, ${size} pods, DNS cached`, operator.name, await timeFirstTask(sandbox, size));
      });
}

/** Times the first task, and a whole MPI job, where DNS caches nothing. The floor is a bare Job. */
export async function startUp({ rounds, builds, peers, record }: Settings): Promise<void> {
  const sandbox = await bootAndWarmUp(0);
  for (let round = 0; round < rounds; round++) {
    for (const size of sizes) record(`bare Job, ${size} pods`, "floor", await timeBareJob(sandbox, size));
    for (const operator of [...builds, ...peers])
      await withOperator(sandbox, operator, async () => {
        const { name } = operator;
        for (const size of sizes)
          record(`first task, ${size} pods`, name, await timeFirstTask(sandbox, size));
        const { seconds, requests } = await timeMpiJob(sandbox, fluxSpec(4, "mpi-hello"));
        record("requests for a MiniCluster", name, requests);
        record("complete under Flux", name, seconds);
        // Only Muster can run MPI without Flux.
        if (!peers.includes(operator))
          record("complete under MPICH", name, (await timeMpiJob(sandbox, mpichSpec)).seconds);
      });
  }
}
