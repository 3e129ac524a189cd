import { setTimeout } from "node:timers/promises";
import { miniClusters, spec as schema } from "../../src/kinds/minicluster/api/minicluster.ts";
import { childrenOf } from "../../src/kinds/minicluster/controller/children/all.ts";
import { planFor } from "../../src/kinds/minicluster/controller/plan.ts";
import { Client } from "../../src/kube/client.ts";
import { jobs, pods } from "../../src/kube/resources.ts";
import { muster } from "../contenders.js";
import { inParallel, Rig, until } from "../rig.js";
import { underFlux } from "./start.js";

const spec = underFlux(4, { command: "true" });

/** A sandbox whose Jobs get no pods. */
async function heldRig(contender) {
  const rig = await Rig.boot();
  await contender.prepare(rig);
  await rig.signalControllerManager("STOP");
  return rig;
}

async function addClusters(rig, count) {
  const clusters = [];
  await inParallel(count, 16, async (index) =>
    clusters.push(await rig.add(miniClusters, `m${index}`, { spec })),
  );
  return clusters;
}

/** The CPU that Muster takes to start on an empty cluster, which is no object's cost. */
async function startCost(rig) {
  const operator = await muster.start(rig);
  await operator.settled();
  const seconds = operator.cpuSeconds();
  await operator.stop();
  return seconds;
}

/** Both operators make the Job last. */
const allJobs = (rig, count) => until(async () => (await rig.count(jobs)) >= count, 200);

async function floor() {
  const rig = await heldRig(muster);
  const children = (await addClusters(rig, 1000)).map((cluster) =>
    childrenOf(planFor({ ...cluster, spec: schema.parse(cluster.spec) })),
  );
  const client = Client.connect({ kubeconfig: rig.kubeconfig, env: {} });
  await rig.idle();
  const began = performance.now();
  await inParallel(1000, 16, (index) =>
    Promise.all(
      children[index].map(({ kind, object }) => client.create(kind, object, {}, { metadataOnly: true })),
    ),
  );
  return (performance.now() - began) / 1000;
}

/** The clusters exist before the operator starts, so that it meets them all at once. Its start is timed too. */
async function burst(contender, record) {
  const rig = await heldRig(contender);
  const fixedCpu = contender === muster && (await startCost(rig));
  await addClusters(rig, 1000);
  await rig.idle();
  const began = performance.now();
  const operator = await contender.start(rig);
  await allJobs(rig, 1000);
  record("children of 1,000", contender.name, (performance.now() - began) / 1000);
  return { rig, operator, fixedCpu };
}

async function quiet({ rig, operator, fixedCpu }, record) {
  await operator.settled();
  record("CPU for each of 1,000", muster.name, operator.cpuSeconds() - fixedCpu);
  record("memory at 1,000", muster.name, operator.mebibytes());
  const [requests, cpu] = [await rig.requests(), operator.cpuSeconds()];
  await setTimeout(60_000);
  record("requests while settled", muster.name, (await rig.requests()) - requests);
  record("CPU while settled", muster.name, ((operator.cpuSeconds() - cpu) / 60) * 100);
}

export async function thousand({ rounds, peers, record }) {
  for (let round = 0; round < rounds; round++) {
    record("children of 1,000", "floor", await floor());
    for (const contender of [muster, ...peers]) {
      const trial = await burst(contender, record);
      if (contender === muster) await quiet(trial, record);
      await trial.operator.stop();
    }
  }
}

export async function tenThousand({ rounds, record }) {
  for (let round = 0; round < rounds; round++) {
    const rig = await heldRig(muster);
    const fixedCpu = await startCost(rig);
    await addClusters(rig, 10_000);
    const operator = await muster.start(rig);
    await allJobs(rig, 10_000);
    await operator.settled();
    record("CPU for each of 10,000", muster.name, (operator.cpuSeconds() - fixedCpu) / 10);
    record("memory at 10,000", muster.name, operator.mebibytes());
    await operator.stop();
    const writes = await rig.writes();
    const restarted = await muster.start(rig);
    await restarted.settled();
    record("writes after a restart", muster.name, (await rig.writes()) - writes);
    await restarted.stop();
  }
}

export async function strangers({ rounds, record }) {
  const rig = await heldRig(muster);
  const sample = async (label) => {
    for (let round = 0; round < rounds; round++) {
      const operator = await muster.start(rig);
      await operator.settled();
      record(label, muster.name, operator.mebibytes());
      await operator.stop();
    }
  };
  await sample("memory when idle");
  const pod = {
    spec: {
      schedulerName: "nobody",
      automountServiceAccountToken: false,
      containers: [{ name: "main", image: "none" }],
    },
  };
  await inParallel(10_000, 16, (index) => rig.add(pods, `p${index}`, pod));
  await sample("memory beside 10,000 pods");
}
