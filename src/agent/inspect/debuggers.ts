import type { ProcessState } from "../../protocol/control.ts";
import { cutAtMpi } from "../../protocol/tasks/stacks.ts";
import { type Frame, inMpi, isAlive, type TaskState } from "../../protocol/tasks/survey.ts";
import { lastNameOf } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { now } from "../system/loop.ts";
import { statOf } from "../system/process-table.ts";
import { findProgram, runCommand, sendSignal } from "../system/processes.ts";

/** Takes the stack of each task's main thread, with a debugger that the image has. */

interface Debugger {
  name: string;
  args(task: TaskState): string[];
  /** Matches one frame of its output, with the groups `name` and `where`. */
  frame: RegExp;
  /** Cuts the main thread's part out of that output. */
  mainThreadOf?(output: string, pid: number): string;
}

const deepestStack = 200;
const mostFrames = 64;
const longestName = 120;
/** The debuggers share the tasks' memory limit, so few run at once. */
const debuggersAtOnce = 2;
const longestRunSeconds = 15;

const pySpy: Debugger = {
  name: "py-spy",
  args: ({ pid, state }) => ["dump", "--pid", `${pid}`, ...(state === "stopped" ? ["--nonblocking"] : [])],
  frame: /^ {4}(?<name>\S+) \((?<where>.*)\)$/gm,
  mainThreadOf(output, pid) {
    const threads = output.split(/^(?=Thread )/m).slice(1);
    return (
      threads.find((text) => text.startsWith(`Thread ${pid} `) || text.includes('"MainThread"')) ??
      threads[0] ??
      ""
    );
  },
};

const euStack: Debugger = {
  name: "eu-stack",
  args: ({ pid }) => ["-1", "--module", "-n", `${deepestStack}`, "-p", `${pid}`],
  frame: /^#\d+ +0x\w+ (?:(?<name>.*) )?- (?<where>.*)$/gm,
};

/** gdb comes last, since it needs far more time and memory. It runs no script of the image's or the user's. */
const gdb: Debugger = {
  name: "gdb",
  args: ({ pid }) => [
    ...["-nx", "-batch", "-iex", "set auto-load off", "-p", `${pid}`],
    ...["-ex", "set width 0", "-ex", "set print frame-arguments none", "-ex", `backtrace ${deepestStack}`],
  ],
  frame: /^#\d+ +(?:0x\w+ in )?(?<name>.*?) \((?:[\w@]+=.*)?\)(?: (?:at|from) (?<where>.*))?$/gm,
};

/** A frame with no symbol goes by its file's name, and a run of such frames counts as one. */
function framesIn(output: string, { frame }: Debugger): Frame[] {
  const frames = Array.from(output.matchAll(frame), ({ groups }): Frame => {
    const name = groups!.name?.replace(/@.*|^\?\?$/, "").slice(0, longestName);
    const where = groups!.where && lastNameOf(groups!.where).slice(-longestName);
    return name ? { name, where } : { name: `[${where ?? "unknown"}]` };
  });
  const distinct = frames.filter(({ name }, at) => !name.startsWith("[") || name !== frames[at - 1]?.name);
  return cutAtMpi(distinct).slice(0, mostFrames);
}

function isPython({ pid, program = "" }: TaskState): boolean {
  return /^python/.test(lastNameOf(orNothing(() => host.readlink(`/proc/${pid}/exe`)) ?? program));
}

export class Debuggers {
  /** Why a task has got no stack. */
  problem: string | undefined;
  readonly #state: ProcessState;

  /** The debuggers get none of the work's variables but its paths, so they preload nothing and ask no debuginfod server. */
  constructor(
    state: ProcessState,
    private readonly isOver: () => boolean,
    private readonly endsAt: number,
  ) {
    const paths = Object.entries(state.environment).filter(([name]) => /^(LD_LIBRARY_)?PATH$/.test(name));
    this.#state = { ...state, environment: { ...Object.fromEntries(paths), LC_ALL: "C" }, folder: "/" };
  }

  /** The tasks that spin in MPI come last. While one of them is paused, a task that was computing would come to wait too. */
  async takeStacks(tasks: TaskState[]): Promise<void> {
    for (const spins of [false, true]) {
      const queue = tasks.filter((task) => isAlive(task) && (task.runsIn === inMpi) === spins);
      const work = async (): Promise<void> => {
        for (let task; (task = queue.shift()) && !this.isOver(); ) await this.#takeStack(task);
      };
      await Promise.all(Array.from({ length: debuggersAtOnce }, work));
    }
  }

  async #takeStack(task: TaskState): Promise<void> {
    const wanted = isPython(task) ? [pySpy, euStack, gdb] : [euStack, gdb];
    const present = wanted.filter(({ name }) => findProgram(name, this.#state));
    let problem: string | undefined;
    for (const tool of present) {
      const result = await this.#run(tool, task);
      if (typeof result !== "string") return void (task.stack = result);
      problem ??= result;
    }
    const advice = wanted[0] === pySpy ? "py-spy" : "eu-stack (of elfutils) or gdb";
    this.problem ??= problem ?? `the image has no debugger; add ${advice} to it`;
  }

  /** Resolves with the stack, or with why there is none. */
  async #run(tool: Debugger, task: TaskState): Promise<Frame[] | string> {
    const pid = task.pid!;
    const seconds = Math.min(longestRunSeconds, (this.endsAt - now()) / 1000);
    if (seconds < 0.5) return "there was no time to run a debugger for every task";
    const wasStopped = statOf(pid)?.fields[0] === "T";
    const { code, stdout, stderr } = await runCommand([tool.name, ...tool.args(task)], this.#state, seconds);
    // A debugger that dies as it attaches leaves its SIGSTOP behind.
    if (code > 128 && !wasStopped) sendSignal(pid, "SIGCONT");
    const frames = framesIn(tool.mainThreadOf?.(stdout, pid) ?? stdout, tool);
    if (frames.length > 0) return frames;
    if (code === 137) return `${tool.name} was killed, for lack of time or memory`;
    if (/not permitted|permission denied/i.test(stderr))
      return `${tool.name} may not trace the tasks; add SYS_PTRACE to the container's securityContext.capabilities.add`;
    return `${tool.name} failed: ${stderr.trim().split("\n")[0]!.slice(0, 200) || `it exited with ${code}`}`;
  }
}
