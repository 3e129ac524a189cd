import { mountPoints } from "../../../../../agent/files/scan.ts";
import { gpuVariables, taskNumbersOf, tasksByPod } from "../../../../../agent/steps/layout.ts";
import { resolvePath, typeAt } from "../../../../../agent/system/files.ts";
import { findProgram } from "../../../../../agent/system/processes.ts";
import type { ProcessState } from "../../../../../protocol/control.ts";
import type { StepDemand, StepLaunch, StepLayout, TaskLaunch } from "../../../../../protocol/job-steps.ts";
import type { Variables } from "../../../../../protocol/link.ts";
import { compressHosts, formatCounts } from "../../../../../protocol/slurm/hostlist.ts";
import { parseExport, parseTimeLimit } from "../../../../../protocol/slurm/values.ts";
import { asVariables } from "../allocation.ts";
import { differsByTask, expandFileName, type Writer } from "../file-names.ts";
import type { SrunOptions } from "./srun-options.ts";

/** What the tasks of a step run, and with which variables and input. */

export interface PlacedStep {
  id: number;
  demand: StepDemand;
  layout: StepLayout;
  /** The names of the layout's pods. */
  hosts: string[];
}

/** These would point MPI at a site's own Slurm, or at an outer launcher, and not at the agent. */
const otherManagers = /^(I_MPI_PMI(_LIBRARY)?|SLURM_MPI_TYPE|PMI_(FD|RANK|SIZE))$/;

export function writersOf({ id, layout, hosts }: PlacedStep): Writer[] {
  return layout.podOfTask.map((node, task) => ({ step: id, task, node, host: hosts[node]! }));
}

/** The file that `srun` itself reads and sends to the tasks, if `--input` names one. */
export function sharedInputOf(options: SrunOptions): string | undefined {
  const input = options.text("input") ?? "all";
  return /^(all|none|\d+)$/i.test(input) || differsByTask(input) ? undefined : input;
}

function inputOf(options: SrunOptions, writer: Writer, hasInput: boolean): TaskLaunch["input"] {
  const input = options.text("input") ?? "all";
  if (differsByTask(input)) return { path: expandFileName(input, options.environment, writer) };
  const isLeftOut = /^none$/i.test(input) || (/^\d+$/.test(input) && Number(input) !== writer.task);
  return hasInput && !isLeftOut ? "stream" : undefined;
}

/**
 * Without `ALL`, a task has its pod's own variables, Slurm's, and those that `--export` names. With it, the
 * caller's values outweigh those, as in Slurm.
 */
function exportsOf(options: SrunOptions): { environment?: Variables; variables: Variables } {
  const all = Object.entries(options.environment).filter(([name]) => !otherManagers.test(name));
  const { isAll, named } = options.read("export", parseExport) ?? { isAll: true, named: [] };
  const variables = asVariables(
    Object.fromEntries(named.map(([name, value]) => [name, value ?? options.environment[name]])),
  );
  if (isAll) return { environment: { ...variables, ...Object.fromEntries(all) }, variables: {} };
  return {
    variables: { ...Object.fromEntries(all.filter(([name]) => name.startsWith("SLURM_"))), ...variables },
  };
}

function stepVariables(
  options: SrunOptions,
  { id, demand, layout, hosts }: PlacedStep,
  { umask }: ProcessState,
): Variables {
  const counts = formatCounts(tasksByPod(layout).map(({ length }) => length));
  const sizes = { SLURM_NTASKS: demand.tasks, SLURM_NPROCS: demand.tasks, SLURM_NNODES: hosts.length };
  const hasCpus = options.text("cpus-per-task") !== undefined;
  return asVariables({
    ...(!options.isOn("preserve-env") && { ...sizes, SLURM_TASKS_PER_NODE: counts }),
    ...{ SLURM_STEP_ID: id, SLURM_STEPID: id, SLURM_STEP_NODELIST: compressHosts(hosts) },
    ...{
      SLURM_STEP_NUM_NODES: hosts.length,
      SLURM_STEP_NUM_TASKS: demand.tasks,
      SLURM_STEP_TASKS_PER_NODE: counts,
    },
    SLURM_CPUS_PER_TASK: hasCpus ? demand.cpusPerTask : undefined,
    SLURM_NTASKS_PER_NODE: options.isGiven("ntasks-per-node") ? options.text("ntasks-per-node") : undefined,
    SLURM_JOB_NAME: options.text("job-name"),
    SLURM_LAUNCH_NODE_IPADDR: options.environment.MUSTER_LEAD,
    SLURM_SRUN_COMM_HOST: options.environment.MUSTER_LEAD,
    SLURM_UMASK: umask.toString(8).padStart(4, "0"),
  });
}

function podVariables({ layout, hosts }: PlacedStep): Variables[] {
  return tasksByPod(layout).map((tasks, at) => {
    const { cpus, gpus } = layout.pods[at]!;
    return asVariables({
      ...{ SLURM_NODEID: at, SLURMD_NODENAME: hosts[at], SLURM_TOPOLOGY_ADDR: hosts[at] },
      ...{ SLURM_GTIDS: tasks.join(), SLURM_CPUS_ON_NODE: cpus },
      ...(gpus.length > 0 && { SLURM_GPUS_ON_NODE: gpus.length, SLURM_STEP_GPUS: gpus.join() }),
    });
  });
}

/** Scripts move to a site's scratch folder, which all of its nodes share. Only the working directory and claims are shared here. */
export function warnOfOwnFolders(
  { layout }: PlacedStep,
  folder: string,
  { environment }: SrunOptions,
): string | undefined {
  const isWithin = (root: string | undefined): boolean => `${folder}/`.startsWith(`${root}/`);
  if (layout.pods.at(-1)!.rank === 0 || isWithin(environment.SLURM_SUBMIT_DIR)) return undefined;
  if (mountPoints().some((point) => point !== "/tmp" && isWithin(point))) return undefined;
  return `Warning: each node has a ${folder} of its own, and its files go with the pod; work below $SLURM_SUBMIT_DIR, or give \`muster sbatch\` a --claim`;
}

/** Unlike a shell, `srun` also finds a program in the working directory, if it is not on the PATH. */
function located([name = "", ...args]: string[], state: ProcessState): string[] {
  const isHere = !findProgram(name, state) && typeAt(resolvePath(state.folder, name)) === "file";
  return [isHere ? `./${name}` : name, ...args];
}

/** `programs` has one for each task under `--multi-prog`. `hasInput` says whether `srun` has any input to send. */
export function launchOf(
  options: SrunOptions,
  step: PlacedStep,
  { own, programs, hasInput }: { own: ProcessState; programs?: string[][]; hasInput: boolean },
): StepLaunch {
  const state = {
    ...own,
    folder: options.read("chdir", (path) => resolvePath(own.folder, path)) ?? own.folder,
  };
  const { environment, variables } = exportsOf(options);
  const writers = writersOf(step);
  const gpusPerTask = options.text("gpu-bind") === "none" ? undefined : step.demand.gpusPerTask;
  return {
    args: located(options.command, state),
    state: { ...state, environment },
    variables: { ...variables, ...stepVariables(options, step, state) },
    pidVariable: "SLURM_TASK_PID",
    hasPmi: options.text("mpi") !== "none",
    keepsLinesWhole: !options.isOn("unbuffered") && (writers.length > 1 || options.isOn("label")),
    timeLimitSeconds: options.read("time", parseTimeLimit),
    podVariables: podVariables(step),
    tasks: taskNumbersOf(step.layout).map(({ task, pod, localTask }) => ({
      args: programs && located(programs[task]!, state),
      input: inputOf(options, writers[task]!, hasInput),
      variables: {
        ...asVariables({ SLURM_PROCID: task, SLURM_LOCALID: localTask }),
        ...gpuVariables(step.layout.pods[pod]!.gpus, localTask, gpusPerTask),
      },
    })),
  };
}
