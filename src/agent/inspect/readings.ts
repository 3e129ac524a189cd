import type { TaskState } from "../../protocol/tasks/survey.ts";
import { readText } from "../system/files.ts";
import { now } from "../system/loop.ts";
import { statOf } from "../system/process-table.ts";
import { type Wait, waitOf } from "./waits.ts";

/** Works out a task's state from two readings of its processes, which are taken a moment apart. */

export interface Reading extends Wait {
  pid: number;
  program: string;
  /** The kernel's letter for the state of its first thread. */
  letter: string;
  /** The CPU time of the process itself, and that of the children which it has reaped. */
  ticks: number;
  reapedTicks: number;
  at: number;
}

/** Linux counts CPU time in hundredths of a second on both architectures. */
const msPerTick = 10;
/** A process that uses this much of a core is at work, even if its first thread only waits for the others. */
const busyShare = 0.25;

export function read(pid: number, machine: string): Reading | undefined {
  const { program, fields } = statOf(pid) ?? {};
  if (!fields) return undefined;
  const [letter = ""] = fields;
  const [user = 0, system = 0, reapedUser = 0, reapedSystem = 0] = fields.slice(11, 15).map(Number);
  return {
    ...{
      pid,
      program: program!,
      letter,
      ticks: user + system,
      reapedTicks: reapedUser + reapedSystem,
      at: now(),
    },
    ...("SD".includes(letter) && waitOf(pid, machine)),
  };
}

function memoryOf({ pid }: Reading): number {
  const sizes = (readText(`/proc/${pid}/status`) ?? "").matchAll(/^Rss(?:Anon|Shmem):\s+(\d+)/gm);
  return [...sizes].reduce((sum, [, kilobytes]) => sum + 1024 * Number(kilobytes), 0);
}

/** A process that was awake for only one of the readings, and used little CPU, counts as asleep. */
function stateOf(last: Reading, first = last): Pick<TaskState, "state"> & Wait {
  if (last.letter === "T") return { state: "stopped" };
  if (last.letter === "t") return { state: "stopped", waitsIn: "a debugger" };
  const asleep = [last, first].find(({ letter }) => letter === "S");
  const { waitsIn, waitsOn } = asleep ?? last;
  if ((last.ticks - first.ticks) * msPerTick > busyShare * (last.at - first.at)) return { state: "running" };
  if (first.letter === "D" && last.letter === "D") return { state: "disk wait", waitsIn, waitsOn };
  return asleep ? { state: "sleeping", waitsIn, waitsOn } : { state: "running" };
}

const byInterest: TaskState["state"][] = ["sleeping", "running", "disk wait", "stopped"];

/**
 * The task's state is that of the process which does its work, or holds it up. Among processes that all sleep, that is
 * neither a shell which waits for its child, nor a filter such as `tee`, which has used little CPU.
 */
export function measure(firsts: Reading[], lasts: Reading[]): Partial<TaskState> | undefined {
  const earlier = new Map(firsts.map((reading) => [reading.pid, reading]));
  const candidates = lasts.map((last) => {
    const state = stateOf(last, earlier.get(last.pid));
    const isParent = state.waitsIn === "wait" || state.waitsIn === "sigwait";
    const weights = [byInterest.indexOf(state.state), !isParent, last.ticks >> 3, state.waitsOn !== "a pipe"];
    return { ...state, program: last.program, pid: last.pid, weights: weights.map(Number) };
  });
  const [chosen] = candidates.sort(
    (a, b) => b.weights.map((each, at) => each - a.weights[at]!).find(Boolean) ?? 0,
  );
  if (!chosen) return undefined;
  const ticksOf = (readings: Reading[]): number =>
    readings.reduce((sum, { ticks, reapedTicks }) => sum + ticks + reapedTicks, 0);
  const [{ at }] = lasts as [Reading];
  const cpu = firsts[0] && (Math.max(0, ticksOf(lasts) - ticksOf(firsts)) * msPerTick) / (at - firsts[0].at);
  const { state, waitsIn, waitsOn, program, pid } = chosen;
  return {
    ...{ state, waitsIn, waitsOn, program, pid },
    cpu: cpu && Math.round(100 * cpu) / 100,
    memoryBytes: lasts.reduce((sum, each) => sum + memoryOf(each), 0),
  };
}
