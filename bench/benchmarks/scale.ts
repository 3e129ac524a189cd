import type { Pod } from "../../src/kube/objects.ts";
import { pods } from "../../src/kube/resources.ts";
import { watch } from "../../src/kube/watch.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import type { Status } from "../../src/minicluster/api/status.ts";
import { requestCount } from "../api-requests.ts";
import { inParallel, until } from "../async.ts";
import { nextName } from "../bare-job.ts";
import type { Settings } from "../benchmark.ts";
import { addFakeNodes, exitLabel, fakeNodes } from "../fake-nodes.ts";
import { fluxSpec } from "../flux-spec.ts";
import { thisBuild, withOperator } from "../operators.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";
import { smallJobs } from "../small-jobs.ts";

const loads = [
  { label: "500 pods", clusters: 1, size: 500 },
  { label: "50 clusters of 8", clusters: 50, size: 8 },
  { label: "5,000 pods", clusters: 1, size: 5000 },
  { label: "500 clusters of 8", clusters: 500, size: 8 },
];

type Load = (typeof loads)[number];

/** Waits until the status of each of these MiniClusters has met the condition. */
async function untilEach(
  { client }: BenchSandbox,
  names: string[],
  condition: (status: Status) => boolean,
): Promise<void> {
  const waiting = new Set(names);
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, AbortSignal.timeout(1_200_000)]);
  for await (const event of watch(client, miniClusters, { namespace, signal })) {
    if (event.type === "failed") continue;
    for (const { metadata, status } of event.type === "listed" ? event.objects : [event.object]) {
      if (status?.phase === "Failed") throw new Error(`${metadata.name} failed: ${status.message}`);
      if (status && condition(status)) waiting.delete(metadata.name);
    }
    if (waiting.size === 0) return stop.abort();
  }
  throw new Error(`${waiting.size} MiniClusters are stuck`);
}

/** Starts the MiniClusters, deletes a worker of each, waits until they are whole again, and has their leads succeed. */
async function liveAndEnd(sandbox: BenchSandbox, { clusters, size }: Load): Promise<void> {
  const { client } = sandbox;
  const names = Array.from({ length: clusters }, nextName);
  const podsAt = (index: number): Promise<Pod[]> =>
    client.list(pods, { namespace, labelSelector: `batch.kubernetes.io/job-completion-index=${index}` });
  const spec = { ...fluxSpec(size, "true"), pod: { nodeSelector: fakeNodes } };
  await inParallel(names, 8, (name) => sandbox.create(miniClusters, name, spec));
  await untilEach(sandbox, names, ({ ready }) => ready === size);
  const victims = await podsAt(1);
  const lost = new Set(victims.map(({ metadata }) => metadata.uid));
  await inParallel(victims, 8, (pod) => client.delete(pods, pod));
  const isReplacement = ({ metadata, status }: Pod) => !lost.has(metadata.uid) && status?.phase === "Running";
  await until(async () => (await podsAt(1)).filter(isReplacement).length === clusters, 3000);
  await untilEach(sandbox, names, ({ ready }) => ready === size);
  await inParallel(await podsAt(0), 8, ({ metadata }) =>
    client.patch(pods, metadata, { metadata: { labels: exitLabel } }),
  );
  await untilEach(sandbox, names, ({ phase }) => phase === "Succeeded");
  await until(async () => (await sandbox.count(pods)) === clusters, 2000);
}

/** Each load has a cluster and an operator of its own, so that nothing is left of an earlier one. */
async function measure(kwok: string, load: Load, record: Settings["record"]): Promise<void> {
  const sandbox = await BenchSandbox.boot();
  const processes = await addFakeNodes(sandbox, kwok, 1000);
  await withOperator(sandbox, thisBuild, async (operator) => {
    const small = smallJobs(sandbox, record);
    const alone = await small.measureAlone(operator);
    const [cpuBefore, requestsBefore] = [operator.cpuSeconds(), await requestCount(sandbox.client)];
    const count = await small.measureDuring(load.label, liveAndEnd(sandbox, load));
    if (operator.hasExited()) throw new Error(`the operator lost its Lease: ${operator.log().slice(-1000)}`);
    const requests = (await requestCount(sandbox.client)) - requestsBefore;
    record(`CPU for ${load.label}`, "Muster", operator.cpuSeconds() - cpuBefore - count * alone.cpuSeconds);
    record(`requests for ${load.label}`, "Muster", requests - count * alone.requests);
    record(`memory for ${load.label}`, "Muster", operator.peakMebibytes());
  });
  await Promise.all(processes.map(({ stop }) => stop()));
}

/** Measures the operator while simulated MiniClusters start, lose pods and end, on 1,000 fake nodes. */
export async function scale({ rounds, kwok, record }: Settings): Promise<void> {
  if (!kwok) return console.error("scale is skipped, since it needs --kwok");
  for (let round = 0; round < rounds; round++) for (const load of loads) await measure(kwok, load, record);
}
