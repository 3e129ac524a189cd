import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { images } from "../../src/sandbox/layout.ts";
import { until } from "../async.ts";
import { nextName } from "../bare-job.ts";
import type { Settings } from "../benchmark.ts";
import { type MusterBuild, withOperator } from "../operators.ts";
import { cpuSecondsOf, findProcesses, mebibytesOf, type PodProcess } from "../pod-processes.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";

const size = 2;
const silent = ["sleep", "98765"];
const talking = ["perl", "-e", "$| = 1; print qq(a line of output\\n) until select undef, undef, undef, 0.1"];

/** Flux starts no more tasks in a pod than that has cores. */
const declareCores = "flux R encode --hosts=$hosts --cores=0-63 >$configroot/etc/flux/system/R";

const runtimes: Record<string, { image: string; runtime: string; flux?: object; commands?: object }> = {
  plain: { image: images.mpi, runtime: "plain" },
  MPICH: { image: images.mpi, runtime: "mpich" },
  Flux: {
    image: images.flux,
    runtime: "flux",
    flux: { container: { disable: true } },
    commands: { pre: declareCores },
  },
};

interface Job {
  build: MusterBuild;
  runtime: (typeof runtimes)[string];
  args: string[];
  tasksPerPod: number;
}

/** Calls `measure` with Muster's processes in each pod, while the job runs and `muster run` reads its output. */
async function whileRunning<T>(
  sandbox: BenchSandbox,
  { build, runtime: { image, commands, ...fields }, args, tasksPerPod }: Job,
  measure: (pods: PodProcess[][]) => T | Promise<T>,
): Promise<T> {
  const { apiVersion, kind } = miniClusters;
  const spec = { ...fields, size, tasks: size * tasksPerPod, containers: [{ image, args, commands }] };
  const command = [build.program, "run", "-", "--kubeconfig", sandbox.status.kubeconfig];
  const reader = spawn(process.execPath, command, { stdio: ["pipe", "ignore", "ignore"] });
  const closed = once(reader, "close");
  reader.stdin.end(JSON.stringify({ apiVersion, kind, metadata: { name: nextName(), namespace }, spec }));
  try {
    await until(() => findProcesses(args).tasks === spec.tasks, 1000, 180);
    await setTimeout(5000);
    return await measure(findProcesses(args).pods);
  } finally {
    reader.kill("SIGKILL");
    await closed;
    await sandbox.cleanUp();
    await until(() => findProcesses(args).tasks === 0, 500);
  }
}

/** The share of a core that each pod's processes take, in percent. */
async function cpuOf(pods: PodProcess[][], seconds: number): Promise<number[]> {
  const before = pods.map(cpuSecondsOf);
  await setTimeout(seconds * 1000);
  return pods.map((pod, at) => (100 * (cpuSecondsOf(pod) - before[at]!)) / seconds);
}

async function measureRuntime(
  sandbox: BenchSandbox,
  job: Pick<Job, "build" | "runtime">,
): Promise<Record<string, number>> {
  const idle = await whileRunning(sandbox, { ...job, args: silent, tasksPerPod: 1 }, async (pods) => ({
    processes: pods.flat().length,
    cpu: Math.max(...(await cpuOf(pods, 15))),
  }));
  const wide = await whileRunning(sandbox, { ...job, args: silent, tasksPerPod: 64 }, async (pods) => ({
    processes: pods.flat().length,
    memory: Math.max(...pods.map(mebibytesOf)),
    cpu: Math.max(...(await cpuOf(pods, 60))),
  }));
  const busy = await whileRunning(sandbox, { ...job, args: talking, tasksPerPod: 16 / size }, (pods) =>
    cpuOf(pods, 10),
  );
  return {
    "processes for each task": (wide.processes - idle.processes) / (size * 63),
    "memory in a pod with 64 tasks": wide.memory,
    "CPU for 16 tasks that print": busy.reduce((sum, each) => sum + each),
    "CPU while the tasks are silent": idle.cpu,
    "CPU in a pod with 64 silent tasks": wide.cpu,
  };
}

/** What Muster's own processes cost in the pods. A bare pod has none. */
export async function podOverhead({ rounds, builds, record }: Settings): Promise<void> {
  const sandbox = await BenchSandbox.bootWithFlux();
  for (let round = 0; round < rounds; round++)
    for (const build of builds)
      await withOperator(sandbox, build, async () => {
        for (const [name, runtime] of Object.entries(runtimes))
          for (const [measure, value] of Object.entries(await measureRuntime(sandbox, { build, runtime })))
            record(`${measure}, under ${name}`, build.name, value);
      });
}
