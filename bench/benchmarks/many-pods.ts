import type { Pod } from "../../src/kube/objects.ts";
import { pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { writeCount } from "../api-requests.ts";
import { inParallel, until } from "../async.ts";
import type { Settings } from "../benchmark.ts";
import { fluxSpec } from "../flux-spec.ts";
import { type Operator, withOperator } from "../operators.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";

const name = "wide";

/** The status that a kubelet would report for a pod that is running and ready. */
function readyStatus({ spec }: Pod, index: number): Pod["status"] {
  const now = new Date().toISOString();
  return {
    phase: "Running",
    podIP: `10.1.${index >> 8}.${index & 255}`,
    conditions: ["PodScheduled", "Ready"].map((type) => ({ type, status: "True", lastTransitionTime: now })),
    containerStatuses: spec?.containers.map(({ name, image = "" }) => ({
      name,
      image,
      imageID: "",
      ready: true,
      started: true,
      restartCount: 0,
      state: { running: { startedAt: now } },
    })),
  };
}

/** The pods are bound to a node that does not exist, so they never run. This function reports them as ready. */
async function simulateCluster(sandbox: BenchSandbox, size: number): Promise<void> {
  const { client } = sandbox;
  await sandbox.create(miniClusters, name, {
    ...fluxSpec(size, "true"),
    podTemplate: { spec: { nodeName: "elsewhere" } },
  });
  await until(async () => (await sandbox.count(pods)) === size, 200);
  // The controller manager would soon delete the pods of a node that does not exist.
  await sandbox.stopControllerManager();
  await inParallel(await client.list(pods, { namespace }), 8, (pod, index) =>
    client.patch(pods, { ...pod.metadata, subresource: "status" }, { status: readyStatus(pod, index) }),
  );
  await until(async () => (await client.get(miniClusters, { namespace, name }))?.status?.ready === size, 200);
}

async function measure(build: Operator, size: number, record: Settings["record"]): Promise<void> {
  const sandbox = await BenchSandbox.boot();
  await withOperator(sandbox, build, async (operator) => {
    const cpuBefore = operator.cpuSeconds();
    await simulateCluster(sandbox, size);
    await operator.untilSettled();
    const label = size.toLocaleString("en");
    record(`CPU for each of ${label} pods`, build.name, ((operator.cpuSeconds() - cpuBefore) / size) * 1000);
    record(
      `status writes for ${label} pods`,
      build.name,
      await writeCount(sandbox.client, "miniclusters", "status"),
    );
  });
}

/** Measures the operator's CPU and status writes while one MiniCluster of 500 or 2,000 pods becomes ready. */
export async function manyPods({ rounds, builds, record }: Settings): Promise<void> {
  for (let round = 0; round < rounds; round++)
    for (const size of [500, 2000]) for (const build of builds) await measure(build, size, record);
}
