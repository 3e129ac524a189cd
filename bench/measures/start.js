import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { miniClusters } from "../../src/kinds/minicluster/api/minicluster.ts";
import { configMaps, jobs, pods, services } from "../../src/kube/resources.ts";
import { findFlux } from "../../src/sandbox/images/flux.ts";
import { hostFrom, images } from "../../src/sandbox/layout.ts";
import { muster } from "../contenders.js";
import { namespace, Rig, until } from "../rig.js";

let serial = 0;

const flux = await findFlux(hostFrom(process.env, console.error));

/**
 * One manifest for both operators. The Flux Operator pulls its view image even when that is disabled, and hides the
 * image's /opt/software, so Flux is mounted there again.
 */
export function underFlux(size, main) {
  const volumes = { ...main.volumes, ...(flux && { flux: { path: flux.prefix, hostPath: flux.folder } }) };
  return {
    size,
    tasks: size,
    flux: { container: { disable: true, image: images.flux } },
    containers: [{ image: images.flux, ...main, volumes }],
  };
}

function bareJob(size) {
  const spec = {
    restartPolicy: "Never",
    containers: [{ name: "main", image: images.flux, command: ["true"] }],
  };
  return { completionMode: "Indexed", completions: size, parallelism: size, template: { spec } };
}

const jobComplete = (rig, name) =>
  rig.untilSeen(jobs, name, ({ status }) => status.conditions?.some(({ type }) => type === "Complete"));

/** The seconds from creating an object until `done` resolves. The node is left empty. */
async function timed(rig, kind, specFor, done, after) {
  const name = `b${serial++}`;
  const began = performance.now();
  await rig.add(kind, name, { spec: specFor(name) });
  await done(name);
  const seconds = (performance.now() - began) / 1000;
  await after?.(name);
  await rig.clear(miniClusters, jobs, pods, configMaps);
  await until(async () => (await rig.count(services)) === 1 && (await rig.count(pods)) === 0, 200);
  await rig.idle();
  return seconds;
}

const floor = (rig, size) =>
  timed(
    rig,
    jobs,
    () => bareJob(size),
    (name) => jobComplete(rig, name),
  );

function firstTask(rig, size) {
  const volumes = { shared: { path: "/shared", hostPath: rig.shared } };
  const spec = (name) => underFlux(size, { command: `touch /shared/${name}`, volumes });
  return timed(rig, miniClusters, spec, (name) => until(() => existsSync(join(rig.shared, name)), 10, 180));
}

/** Upstream's Job completes even if the work fails, so the output is checked. */
async function hello(rig, spec, onEnd) {
  const check = async (name) => {
    await setTimeout(1000);
    await onEnd?.();
    const [lead] = await rig.client.list(pods, {
      namespace,
      labelSelector: `job-name=${name},batch.kubernetes.io/job-completion-index=0`,
    });
    const ranks = (await rig.log(lead)).match(/^rank \d\/4 on \S+ sum 6/gm);
    if (ranks?.length !== 4) throw new Error(`${name} did not run four ranks`);
  };
  return timed(
    rig,
    miniClusters,
    () => spec,
    (name) => jobComplete(rig, name),
    check,
  );
}

async function withOperator(rig, contender, work) {
  await contender.prepare(rig);
  const operator = await contender.start(rig);
  await work().finally(operator.stop);
}

async function bootWithFlux(dnsCacheSeconds) {
  const rig = await Rig.boot(dnsCacheSeconds);
  if (!rig.status.images.includes(images.flux))
    throw new Error("this measure needs a Flux; see docs/sandbox.md");
  await floor(rig, 1);
  return rig;
}

/** Only the peer as shipped takes part: here it waits for DNS, and `uncached` shows what its rate limit costs. */
export async function cached({ rounds, peers, record }) {
  const rig = await bootWithFlux(30);
  for (let round = 0; round < rounds; round++)
    for (const contender of [muster, ...peers.slice(0, 1)])
      await withOperator(rig, contender, async () => {
        for (const size of [4, 16])
          record(`first task, ${size} pods, DNS cached`, contender.name, await firstTask(rig, size));
      });
}

export async function uncached({ rounds, peers, record }) {
  const rig = await bootWithFlux(0);
  for (let round = 0; round < rounds; round++) {
    for (const size of [4, 16]) record(`bare Job, ${size} pods`, "floor", await floor(rig, size));
    for (const contender of [muster, ...peers])
      await withOperator(rig, contender, async () => {
        for (const size of [4, 16])
          record(`first task, ${size} pods`, contender.name, await firstTask(rig, size));
        const before = await rig.requests();
        const count = async () =>
          record("requests for a MiniCluster", contender.name, (await rig.requests()) - before);
        record(
          "complete under Flux",
          contender.name,
          await hello(rig, underFlux(4, { command: "mpi-hello" }), count),
        );
        const mpich = {
          runtime: "mpich",
          size: 4,
          tasks: 4,
          containers: [{ image: images.mpi, command: "mpi-hello" }],
        };
        if (contender === muster) record("complete under MPICH", contender.name, await hello(rig, mpich));
      });
  }
}
