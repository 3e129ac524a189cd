import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathOf, pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { run } from "../../src/sandbox/commands.ts";
import { images } from "../../src/sandbox/layout.ts";
import { secondsTaken, until } from "../async.ts";
import { bootAndWarmUp, nextName, timeBareJob } from "../bare-job.ts";
import type { Settings } from "../benchmark.ts";
import { fluxSpec } from "../flux-spec.ts";
import { untilMachineIsIdle } from "../machine.ts";
import { type MusterBuild, withOperator } from "../operators.ts";
import { type BenchSandbox, namespace } from "../sandbox.ts";

const size = 4;

function specWithoutFlux(runtime: string, image: string): typeof fluxSpec {
  return (size, command, volumes) => ({
    runtime,
    size,
    tasks: size,
    containers: [{ image, command, volumes }],
  });
}

const runtimes = {
  Flux: fluxSpec,
  MPICH: specWithoutFlux("mpich", images.mpi),
  "Open MPI": specWithoutFlux("openmpi", images.openmpi),
  plain: specWithoutFlux("plain", images.mpi),
};

/** The seconds from starting `muster run` until it has printed every task's line and exited with 0. */
async function timeRun(sandbox: BenchSandbox, build: MusterBuild, spec: object): Promise<number> {
  const { apiVersion, kind } = miniClusters;
  const file = join(sandbox.folder, "manifest.json");
  writeFileSync(file, JSON.stringify({ apiVersion, kind, metadata: { name: nextName(), namespace }, spec }));
  const seconds = await secondsTaken(async () => {
    const output = await run(process.execPath, [
      build.program,
      "run",
      file,
      "--kubeconfig",
      sandbox.status.kubeconfig,
    ]);
    if (output.match(/^rank \d/gm)?.length !== size) throw new Error(`not every task has run: ${output}`);
  });
  await sandbox.cleanUp();
  return seconds;
}

/** The seconds from evicting a worker until every task has started again. */
async function timeEviction(sandbox: BenchSandbox, specOf: typeof fluxSpec): Promise<number> {
  const name = nextName();
  const shared = sandbox.sharedVolume();
  const file = join(shared.hostPath, name);
  const untilStarts = (count: number) =>
    until(() => existsSync(file) && readFileSync(file, "utf8").length === count, 10, 180);
  await sandbox.create(
    miniClusters,
    name,
    specOf(size, `bash -c 'echo >>/shared/${name}; exec sleep 600'`, { shared }),
  );
  await untilStarts(size);
  await untilMachineIsIdle();
  const labelSelector = `job-name=${name},batch.kubernetes.io/job-completion-index=1`;
  const [worker] = await sandbox.client.list(pods, { namespace, labelSelector });
  const metadata = { namespace, name: worker!.metadata.name };
  const seconds = await secondsTaken(async () => {
    await sandbox.client.transport.json({
      method: "POST",
      path: pathOf(pods, { ...metadata, subresource: "eviction" }),
      body: { apiVersion: "policy/v1", kind: "Eviction", metadata },
    });
    await untilStarts(2 * size);
  });
  await sandbox.cleanUp();
  return seconds;
}

/** Times `muster run` under each runtime. The floor is a bare Job. */
export async function timeToResult({ rounds, builds, record }: Settings): Promise<void> {
  const sandbox = await bootAndWarmUp("--with", "openmpi");
  for (let round = 0; round < rounds; round++) {
    record("bare Job, 4 pods", "floor", await timeBareJob(sandbox, size));
    for (const build of builds)
      await withOperator(sandbox, build, async () => {
        for (const [runtime, specOf] of Object.entries(runtimes))
          record(
            `result under ${runtime}`,
            build.name,
            await timeRun(sandbox, build, specOf(size, "mpi-hello")),
          );
      });
  }
}

/** Times the recovery from an eviction. */
export async function eviction({ rounds, builds, record }: Settings): Promise<void> {
  const sandbox = await bootAndWarmUp();
  for (let round = 0; round < rounds; round++)
    for (const build of builds)
      await withOperator(sandbox, build, async () => {
        for (const runtime of ["Flux", "MPICH"] as const)
          record(`eviction under ${runtime}`, build.name, await timeEviction(sandbox, runtimes[runtime]));
      });
}
