// These benchmarks create the MiniClusters before the operator starts, so that it meets them all at once.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Client } from "../../src/kube/client.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { jobs, resource } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { requestCount, writeCount } from "../api-requests.ts";
import { inParallel, secondsTaken, until } from "../async.ts";
import type { Settings } from "../benchmark.ts";
import { fluxSpec } from "../flux-spec.ts";
import { untilMachineIsIdle } from "../machine.ts";
import type { OperatorProcess } from "../operator-process.ts";
import { type Operator, thisBuild, withOperator } from "../operators.ts";
import { BenchSandbox } from "../sandbox.ts";

const spec = fluxSpec(4, "true");

/** Boots a sandbox that has the operator's CRDs, and whose Jobs get no pods. */
async function bootWithoutPods(operator: Operator): Promise<BenchSandbox> {
  const sandbox = await BenchSandbox.boot();
  await operator.installCrds(sandbox);
  await sandbox.stopControllerManager();
  return sandbox;
}

async function createClusters(sandbox: BenchSandbox, count: number): Promise<KubeObject[]> {
  const names = Array.from({ length: count }, (_, index) => `m${index}`);
  const clusters: KubeObject[] = [];
  await inParallel(names, 16, async (name) => clusters.push(await sandbox.create(miniClusters, name, spec)));
  return clusters;
}

/** The CPU that an operator takes to start in an empty cluster. It is left out of the CPU for each object. */
function startUpCpuSeconds(sandbox: BenchSandbox, build: Operator): Promise<number> {
  return withOperator(sandbox, build, async (operator) => {
    await operator.untilSettled();
    return operator.cpuSeconds();
  });
}

/** Muster and the Flux Operator both create a MiniCluster's Job last, so counting the Jobs is enough. */
function untilChildrenExist(sandbox: BenchSandbox, count: number): Promise<void> {
  return until(async () => (await sandbox.count(jobs)) >= count, 200);
}

/** The children that `muster render` gives these MiniClusters, with one list for each MiniCluster. */
async function renderChildren(sandbox: BenchSandbox, clusters: KubeObject[]): Promise<KubeObject[][]> {
  const file = join(sandbox.folder, "clusters.json");
  writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items: clusters }));
  const children = await thisBuild.printedObjects("render", file);
  return clusters.map(({ metadata: { name, uid = "" } }) => {
    // `muster render` prints no owner references, but the operator sends them.
    const { apiVersion, kind } = miniClusters;
    const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
    return children
      .filter(({ metadata }) => metadata.labels?.["muster/minicluster"] === name)
      .map((child) => ({ ...child, metadata: { ...child.metadata, ownerReferences } }));
  });
}

/** The seconds that a plain client takes to create the children of 1,000 MiniClusters. */
async function floorSeconds(): Promise<number> {
  const sandbox = await bootWithoutPods(thisBuild);
  const childLists = await renderChildren(sandbox, await createClusters(sandbox, 1000));
  const client = Client.connect({ kubeconfig: sandbox.accountKubeconfig, env: {} });
  const create = (child: KubeObject) =>
    client.create(resource<KubeObject>(child.apiVersion!, child.kind!), child, {}, { metadataOnly: true });
  await untilMachineIsIdle();
  const seconds = await secondsTaken(() =>
    inParallel(childLists, 16, (children) => Promise.all(children.map(create))),
  );
  if ((await sandbox.count(jobs)) !== 1000)
    throw new Error("muster render did not give each MiniCluster a Job");
  return seconds;
}

/** Times an operator from its start until 1,000 MiniClusters have their children, and leaves it running. */
async function timeChildren(
  sandbox: BenchSandbox,
  operator: Operator,
  record: Settings["record"],
): Promise<OperatorProcess> {
  await createClusters(sandbox, 1000);
  await untilMachineIsIdle();
  const startedAt = performance.now();
  const running = await operator.start(sandbox);
  await untilChildrenExist(sandbox, 1000);
  record("children of 1,000", operator.name, (performance.now() - startedAt) / 1000);
  return running;
}

async function measureThousand(build: Operator, record: Settings["record"]): Promise<void> {
  const sandbox = await bootWithoutPods(build);
  const startUpCpu = await startUpCpuSeconds(sandbox, build);
  const operator = await timeChildren(sandbox, build, record);
  await operator.untilSettled();
  // The seconds for 1,000 objects are the milliseconds for each.
  record("CPU for each of 1,000", build.name, operator.cpuSeconds() - startUpCpu);
  record("memory at 1,000", build.name, operator.peakMebibytes());
  const requestsBefore = await requestCount(sandbox.client);
  const cpuBefore = operator.cpuSeconds();
  await setTimeout(60_000);
  record("requests while settled", build.name, (await requestCount(sandbox.client)) - requestsBefore);
  record("CPU while settled", build.name, ((operator.cpuSeconds() - cpuBefore) / 60) * 100);
  await operator.stop();
}

/** Times the children of 1,000 MiniClusters. For Muster, it also measures CPU, memory and a minute at rest. */
export async function thousandClusters({ rounds, builds, peers, record }: Settings): Promise<void> {
  for (let round = 0; round < rounds; round++) {
    record("children of 1,000", "floor", await floorSeconds());
    for (const build of builds) await measureThousand(build, record);
    for (const peer of peers) {
      const operator = await timeChildren(await bootWithoutPods(peer), peer, record);
      await operator.stop();
    }
  }
}

async function measureTenThousand(build: Operator, record: Settings["record"]): Promise<void> {
  const sandbox = await bootWithoutPods(build);
  const startUpCpu = await startUpCpuSeconds(sandbox, build);
  await createClusters(sandbox, 10_000);
  await withOperator(sandbox, build, async (operator) => {
    await untilChildrenExist(sandbox, 10_000);
    await operator.untilSettled();
    record("CPU for each of 10,000", build.name, (operator.cpuSeconds() - startUpCpu) / 10);
    record("memory at 10,000", build.name, operator.peakMebibytes());
  });
  const writesBefore = await writeCount(sandbox.client);
  await withOperator(sandbox, build, async (operator) => {
    await operator.untilSettled();
    record("writes after a restart", build.name, (await writeCount(sandbox.client)) - writesBefore);
  });
}

/** Measures CPU and memory with 10,000 MiniClusters, and counts the writes of a restarted operator. */
export async function tenThousandClusters({ rounds, builds, record }: Settings): Promise<void> {
  for (let round = 0; round < rounds; round++)
    for (const build of builds) await measureTenThousand(build, record);
}
