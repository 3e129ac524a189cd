import type { AttemptPlan } from "../../../../agent/decide/lead.ts";
import { installHelper } from "../../../../agent/helpers/install.ts";
import type { Work } from "../../../../agent/hooks/steps.ts";
import type { AgentRuntime } from "../../../../agent/main.ts";
import { type Pod, PodFailure } from "../../../../agent/pod.ts";
import { attachSteps, idleLauncher } from "../../../../agent/steps/attach.ts";
import { namesIn, withFile, writeAll } from "../../../../agent/system/files.ts";
import { host, orNothing } from "../../../../agent/system/host.ts";
import { every } from "../../../../agent/system/loop.ts";
import { commandLineOf, ProcessTable } from "../../../../agent/system/process-table.ts";
import { ownPid, sendSignal } from "../../../../agent/system/processes.ts";
import type { Introduction, Step, Variables } from "../../../../protocol/link.ts";
import { programsOf } from "../../launching/linked-mpi.ts";
import { guardFiles, guardVariables } from "../../launching/port-guard.ts";
import { runsAny } from "../../launching/programs.ts";
import { requireCommand, Shares } from "../../launching/shares.ts";
import { groupVariables, type TorchSettings, taskVariables } from "./variables.ts";

/** PyTorch. A launcher such as torchrun, or a script that runs one, starts once in each pod. Any other program is a task. */

const torchrun = "torchrun|torch\\.distributed\\.(run|launch)";
/** The executables that torchrun may run as. */
const pythons = ["python", "python3", ...Array.from({ length: 22 }, (_, at) => `python3.${at + 8}`)];
const noStandalone = "torchrun --standalone cannot span pods; leave that option out";

/** What the command is: a task, a script that runs a launcher, or torchrun itself, each of whose processes becomes a task. */
type Way = "task" | "script" | "torchrun";

function wayOf(pod: Pod, { args }: Work): Way {
  const programs = programsOf(args, pod);
  const spansPods = pod.settings.size > 1;
  if (spansPods && runsAny(programs, "deepspeed") && !programs.words.includes("--no_ssh"))
    throw new PodFailure(
      "StartFailed",
      "DeepSpeed's launcher would form a group in each pod; write torchrun in its place",
    );
  if (!runsAny(programs, `${torchrun}|accelerate(-|\\.commands\\.)launch|deepspeed`)) return "task";
  if (spansPods && args.includes("--standalone")) throw new PodFailure("StartFailed", noStandalone);
  const isTorchrun = runsAny({ ...programs, names: programs.names.slice(0, 1) }, torchrun);
  return isTorchrun && !args.some((word) => /^--(no[-_]python|run[-_]path)$/.test(word))
    ? "torchrun"
    : "script";
}

/** Only a pod can tell how many GPUs its resource claims have given it. Every pod has the lead's claims. */
function countGpus(): number {
  const nvidia = namesIn("/dev").filter((name) => /^nvidia\d/.test(name));
  return nvidia.length || namesIn("/dev/dri").filter((name) => name.startsWith("renderD")).length || 1;
}

function stepOf(
  way: Way,
  args: string[],
  shares: Shares,
  { rank, size }: { rank: number; size: number },
): Step {
  if (way === "torchrun") return { kind: "launcher", args, processes: [{}] };
  // The script is the pod's one task, since it may do more before and after its torchrun.
  const tasks = way === "script" ? [{ task: rank, tasks: size, localTask: 0 }] : shares.tasksOf(rank);
  const processes = tasks.map((numbers) => ({
    numbers,
    variables: taskVariables(numbers, way === "task" ? tasks.length : undefined),
  }));
  return { kind: "task", args, processes };
}

/** torchrun takes the default for each of its options from a variable that begins with PET_. */
function torchrunVariables({ settings, state, introduction }: Pod, rank: number): Variables {
  return {
    PET_MASTER_ADDR: introduction.address,
    PET_MASTER_PORT:
      state.environment.MASTER_PORT ?? String((settings.ofRuntime as TorchSettings).masterPort),
    PET_NNODES: String(settings.size),
    PET_NODE_RANK: String(rank),
  };
}

/** With these, torchrun runs the helper in `python.ts` in place of Python. */
function pythonVariables({ state }: Pod, python: string): Variables {
  return { MUSTER_PYTHON_EXEC: state.environment.PYTHON_EXEC ?? "", PYTHON_EXEC: python };
}

function interfaceVariables({ settings: { interface: name } }: Pod): Variables {
  return name ? { GLOO_SOCKET_IFNAME: name, NCCL_SOCKET_IFNAME: `=${name}` } : {};
}

function sharesOf(pod: Pod): Shares {
  const { size, ofRuntime } = pod.settings;
  return new Shares(pod, (ofRuntime as TorchSettings).countsGpus ? size * countGpus() : undefined);
}

/** With `launcher: true` the command runs once in each pod. Muster sets only defaults for a torchrun, and watches its processes. */
function planForLauncher(pod: Pod, { args }: Work, python: string): (members: Introduction[]) => AttemptPlan {
  const shares = sharesOf(pod);
  const variables = pythonVariables(pod, python);
  const defaultsOf = (rank: number): Variables => ({
    ...torchrunVariables(pod, rank),
    ...interfaceVariables(pod),
    PET_NPROC_PER_NODE: String(shares.countOf(rank)),
  });
  return (members) => ({
    setupOf: (rank) => ({ args: [], variables, defaults: defaultsOf(rank) }),
    steps: members.map(({ rank }) => {
      const numbers = { task: rank, tasks: members.length, localTask: 0 };
      return { rank, step: { kind: "task", args, processes: [{ numbers }] } };
    }),
  });
}

function planFor(
  pod: Pod,
  { args }: Work,
  way: Way,
  python: string,
): (members: Introduction[]) => AttemptPlan {
  const { size } = pod.settings;
  const shares = sharesOf(pod);
  const { PET_MASTER_ADDR: MASTER_ADDR = "", PET_MASTER_PORT: MASTER_PORT = "" } = torchrunVariables(pod, 0);
  const variablesOf = (rank: number): Variables => ({
    ...{ MASTER_ADDR, MASTER_PORT, LOCAL_WORLD_SIZE: String(shares.countOf(rank)), GROUP_RANK: String(rank) },
    ...torchrunVariables(pod, rank),
    ...pythonVariables(pod, python),
    // The lead's torchrun holds the store through which all of them meet.
    ...(way === "torchrun" && rank === 0 && guardVariables(pod, pythons)),
  });
  const defaultsOf = (rank: number): Variables => ({
    PET_NPROC_PER_NODE: String(shares.countOf(rank)),
    // Several tasks that each start a thread for every CPU would slow each other down.
    ...(shares.countOf(rank) > 1 && { OMP_NUM_THREADS: "1" }),
    ...shares.threadsOf(rank),
    ...interfaceVariables(pod),
  });
  return (members) => ({
    setupOf: (rank) => ({
      args: [],
      variables: {},
      defaults: defaultsOf(rank),
      files: rank === 0 ? guardFiles(members) : {},
    }),
    steps: members.map(({ rank }) => {
      const step = stepOf(way, args, shares, { rank, size });
      const processes = step.processes.map((each) => ({
        ...each,
        variables: { ...variablesOf(rank), ...each.variables },
      }));
      return { rank, step: { ...step, processes } };
    }),
  });
}

/** With --standalone, each pod's torchrun would wait in silence for the others, at an address of its own. */
function killStandalone(): void {
  const isTorchrun = new RegExp(`(^|/)(${torchrun})$`);
  for (const pid of new ProcessTable().trees([ownPid])) {
    const words = commandLineOf(pid);
    if (!words.includes("--standalone") || !words.some((word) => isTorchrun.test(word))) continue;
    orNothing(() =>
      withFile(host.open(`/proc/${pid}/fd/2`, "wan"), (file) => writeAll(file, `muster: ${noStandalone}\n`)),
    );
    sendSignal(pid, "SIGKILL");
  }
}

export const torch: AgentRuntime = {
  forPod(pod) {
    const { isLauncher } = pod.settings.ofRuntime as TorchSettings;
    const python = installHelper(pod.container, isLauncher ? "watched-python" : "python");
    if (pod.settings.size > 1 && !isLauncher) every(10_000, () => pod.life === "running" && killStandalone());
    return {
      taskVariables: ["RANK", "WORLD_SIZE", "LOCAL_RANK"],
      // A script's torchrun would pass the signal on a second time.
      spared: /\/torchrun( |$)| torch\.distributed\.(run|launch)|\/watched-python$/,
      attach(role) {
        if (pod.isStanding)
          attachSteps(role, { hasPmi: false, variablesOf: (step) => groupVariables(pod, step) });
      },
      async lead(work, { coordinator }) {
        if (pod.isStanding) return coordinator.run(idleLauncher);
        requireCommand(work, pod);
        const plan = isLauncher
          ? planForLauncher(pod, work, python)
          : planFor(pod, work, wayOf(pod, work), python);
        await coordinator.run({ plan });
      },
    };
  },
};
