import type { Capacity } from "../../../../agent/decide/slots.ts";
import type { Pod } from "../../../../agent/pod.ts";
import { capacityOf } from "../../../../agent/steps/attach.ts";
import { resolvePath } from "../../../../agent/system/files.ts";
import { userId } from "../../../../agent/system/processes.ts";
import type { Variables } from "../../../../protocol/link.ts";
import { compressHosts, formatCounts } from "../../../../protocol/slurm/hostlist.ts";
import { arrayTaskVariable, type SlurmJob } from "../../../../protocol/slurm/job.ts";
import { parseIndexes } from "../../../../protocol/slurm/values.ts";
import { Shares } from "../../launching/shares.ts";
import { expandFileName } from "./file-names.ts";

/** The files that the script has as its standard streams. */
export interface ScriptFiles {
  input: string;
  output: string;
  error: string;
}

/** The variables that have a value, as text. */
export function asVariables(values: Record<string, string | number | undefined>): Variables {
  const entries = Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, String(value)]],
  );
  return Object.fromEntries(entries) as Variables;
}

/** What a Slurm job has been given. Each pod is one of its nodes. */
export class Allocation {
  readonly job: SlurmJob;
  readonly capacity: Capacity;
  readonly hosts: string[];
  /** The tasks of each pod, unless a step says otherwise. */
  readonly tasksPerPod: number[];

  constructor(private readonly pod: Pod) {
    const { name, size, tasks, ofRuntime } = pod.settings;
    this.job = ofRuntime as SlurmJob;
    const { tasksPerNode, cpusPerTask = 1, cpusPerNode, exclusive } = this.job;
    const [shares, whole] = [new Shares(pod), capacityOf(pod)];
    const asked = cpusPerNode ?? (tasksPerNode ?? shares.countOf(0)) * cpusPerTask;
    const cpus = exclusive ? Math.max(asked, whole.cpus) : asked;
    this.capacity = { ...whole, cpus };
    this.hosts = Array.from({ length: size }, (_, rank) => `${name}-${rank}`);
    this.tasksPerPod = this.hosts.map((_, rank) =>
      tasks ? shares.countOf(rank) : Math.max(1, Math.floor(cpus / cpusPerTask)),
    );
  }

  /** Slurm's variables for this pod, with their old names too. `submitFolder` is the working directory. */
  variables(submitFolder: string): Variables {
    const { job, hosts, capacity, pod } = this;
    const { name, tasks, size } = pod.settings;
    const [nodes, gpus] = [compressHosts(hosts), capacity.gpus || undefined];
    const gpuList = gpus && Array.from({ length: gpus }, (_, gpu) => gpu).join();
    return asVariables({
      ...this.#identity(),
      ...{ SLURM_JOB_NAME: job.name ?? name, SLURM_JOB_USER: job.user, SLURM_JOB_UID: userId },
      ...{ SLURM_SUBMIT_DIR: submitFolder, SLURM_SUBMIT_HOST: job.submitHost, SLURM_CLUSTER_NAME: "muster" },
      ...{ SLURM_JOB_NODELIST: nodes, SLURM_NODELIST: nodes, SLURM_JOB_NUM_NODES: size, SLURM_NNODES: size },
      ...{ SLURM_NTASKS: tasks || undefined, SLURM_NPROCS: tasks || undefined },
      ...{ SLURM_NTASKS_PER_NODE: job.tasksPerNode, SLURM_TASKS_PER_NODE: formatCounts(this.tasksPerPod) },
      ...{ SLURM_CPUS_PER_TASK: job.cpusPerTask, SLURM_CPUS_ON_NODE: capacity.cpus },
      SLURM_JOB_CPUS_PER_NODE: formatCounts(hosts.map(() => capacity.cpus)),
      ...{ SLURM_GPUS_ON_NODE: gpus, SLURM_JOB_GPUS: gpuList },
      ...{ SLURM_PROCID: 0, SLURM_LOCALID: 0, SLURM_NODEID: pod.rank, SLURM_GTIDS: 0 },
      ...{ SLURMD_NODENAME: hosts[pod.rank], SLURM_TOPOLOGY_ADDR: hosts[pod.rank], ENVIRONMENT: "BATCH" },
    });
  }

  /** The variables that a job has under Slurm too, unless the image or the user has set them. */
  get defaults(): Variables {
    const { job, capacity } = this;
    const isAlone = (this.pod.settings.tasks || capacity.pods) === capacity.pods;
    const threads = job.cpusPerTask ?? (isAlone ? capacity.cpus : 1);
    return asVariables({
      ...{ USER: job.user, LOGNAME: job.user, TMPDIR: "/tmp" },
      CUDA_VISIBLE_DEVICES: Array.from({ length: capacity.gpus }, (_, gpu) => gpu).join() || undefined,
      // Slurm confines a task to its CPUs. In a pod, OpenMP would start a thread for each CPU of the node.
      ...{ OMP_NUM_THREADS: threads, MUSTER_THREADS: threads },
    });
  }

  /** The folder in which the script starts. */
  get folder(): string {
    const { folder } = this.pod.state;
    return this.job.chdir ? resolvePath(folder, this.job.chdir) : folder;
  }

  get files(): ScriptFiles {
    const {
      array,
      input = "/dev/null",
      output = array ? "slurm-%A_%a.out" : "slurm-%j.out",
      error = output,
    } = this.job;
    const writer = { task: 0, node: 0, host: this.hosts[0]! };
    const pathOf = (pattern: string): string =>
      /^none$/i.test(pattern)
        ? "/dev/null"
        : resolvePath(this.folder, expandFileName(pattern, this.pod.state.environment, writer));
    return { input: pathOf(input), output: pathOf(output), error: pathOf(error) };
  }

  #identity(): Record<string, number | undefined> {
    const { jobId, array } = this.job;
    if (!array) return { SLURM_JOB_ID: jobId, SLURM_JOBID: jobId };
    const indexes = parseIndexes(array);
    const id = jobId + Math.max(0, indexes.indexOf(Number(this.pod.state.environment[arrayTaskVariable])));
    const gaps = new Set(indexes.slice(1).map((index, at) => index - indexes[at]!));
    return {
      ...{
        SLURM_JOB_ID: id,
        SLURM_JOBID: id,
        SLURM_ARRAY_JOB_ID: jobId,
        SLURM_ARRAY_TASK_COUNT: indexes.length,
      },
      ...{ SLURM_ARRAY_TASK_MIN: indexes[0], SLURM_ARRAY_TASK_MAX: indexes.at(-1) },
      SLURM_ARRAY_TASK_STEP: gaps.size === 1 ? [...gaps][0] : 1,
    };
  }
}
