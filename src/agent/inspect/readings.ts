import type { TaskState } from "../../protocol/tasks/survey.ts";
import { readText } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { now } from "../system/loop.ts";
import { statOf } from "../system/process-table.ts";
import { type Wait, waitOf } from "./waits.ts";

/** Works out a task's state from readings of its processes, which are taken over a moment. */

interface Reading extends Wait {
  pid: number;
  parent: number;
  program: string;
  /** The kernel's letter for the state of its first thread, and how often that thread has gone to sleep. */
  letter: string;
  sleeps: number;
  /** The CPU time of the process itself, and that of the children which it has reaped. */
  ticks: number;
  reapedTicks: number;
  memoryBytes: number;
  at: number;
}

/** Linux counts CPU time in hundredths of a second on both architectures. */
const msPerTick = 10;
/** A process that uses this much of a core is at work, even if its first thread only waits for the others. */
const busyShare = 0.25;
/** A process that uses less than this, and goes to sleep now and then, is awake only to poll or to wait for a CPU. */
const idleShare = 0.05;

function fieldIn(text: string, name: string): number {
  return Number.parseInt(text.split(`\n${name}:`)[1] ?? "0", 10);
}

function read(pid: number, machine: string): Reading[] {
  const stat = statOf(pid);
  if (!stat) return [];
  const [letter = "", parent] = stat.fields;
  const [user = 0, system = 0, reapedUser = 0, reapedSystem = 0] = stat.fields.slice(11, 15).map(Number);
  const wait = "SD".includes(letter) && waitOf(pid, machine);
  const status = readText(`/proc/${pid}/status`) ?? "";
  const field = (name: string): number => fieldIn(status, name);
  return [
    {
      ...{ pid, program: stat.program, letter, sleeps: field("voluntary_ctxt_switches"), at: now(), ...wait },
      ...{ ticks: user + system, reapedTicks: reapedUser + reapedSystem, parent: Number(parent) },
      memoryBytes: 1024 * (field("RssAnon") + field("RssShmem")),
    },
  ];
}

function isAsleep({ letter, waitsIn }: Reading): boolean {
  return letter === "S" && !!waitsIn;
}

/** A helper of the agent's may hold the user's program, as it does a job script. */
function isAgentsHelper(pid: number): boolean {
  return !!orNothing(() => host.readlink(`/proc/${pid}/exe`) === host.readlink("/proc/self/exe"));
}

function sumOf(readings: Reading[], valueOf: (reading: Reading) => number): number {
  return readings.reduce((sum, reading) => sum + valueOf(reading), 0);
}

/**
 * Workers that a program has forked share most of their pages, so each counts for its share of those. That figure makes
 * the kernel walk the process's page tables, so it is read for no other process.
 */
function memoryOf({ pid, program, memoryBytes }: Reading, all: Reading[]): number {
  const isForked = all.some((other) => other.pid !== pid && other.program === program);
  const shares = (isForked && readText(`/proc/${pid}/smaps_rollup`)) || "";
  return 1024 * (fieldIn(shares, "Pss_Anon") + fieldIn(shares, "Pss_Shmem")) || memoryBytes;
}

/** The state of one process over its readings. One that has only just started is judged by its whole task's use of CPU. */
function stateOf(readings: Reading[], taskCpu: number): Pick<TaskState, "state"> & Wait {
  const [first, last] = [readings[0]!, readings.at(-1)!];
  if (last.letter === "T") return { state: "stopped" };
  if (last.letter === "t") return { state: "stopped", waitsIn: "a debugger" };
  const isNew = first === last;
  const cpu = isNew ? taskCpu : ((last.ticks - first.ticks) * msPerTick) / (last.at - first.at);
  const { waitsIn, waitsOn } = readings.findLast(isAsleep) ?? last;
  if (!isNew && cpu > busyShare) return { state: "running" };
  if (!isNew && readings.every(({ letter }) => letter === "D"))
    return { state: "disk wait", waitsIn, waitsOn };
  const isIdle = cpu < idleShare && (isNew || last.sleeps > first.sleeps);
  return isIdle || readings.some(({ letter }) => letter === "S")
    ? { state: "sleeping", waitsIn, waitsOn }
    : { state: "running" };
}

const byInterest: TaskState["state"][] = ["sleeping", "running", "disk wait", "stopped"];

/** The readings of one task. */
export class Readings {
  readonly #first: Reading[];
  readonly #byPid = new Map<number, Reading[]>();

  constructor(
    pids: number[],
    private readonly machine: string,
  ) {
    this.#first = pids.flatMap((pid) => read(pid, machine));
    for (const reading of this.#first) this.#byPid.set(reading.pid, [reading]);
  }

  /** Reads those processes again that have not been seen asleep, since one that wakes often is easily missed. */
  retry(): void {
    for (const [pid, readings] of this.#byPid)
      if (!readings.some(isAsleep)) readings.push(...read(pid, this.machine));
  }

  /**
   * Takes the last readings. The task's state is that of the process which does its work, or holds it up. Among processes
   * that all sleep, that is neither a shell which waits for its child, nor a filter such as `tee`, which has used little CPU.
   */
  conclude(pids: number[]): Partial<TaskState> | undefined {
    const lasts = pids.flatMap((pid) => read(pid, this.machine));
    if (lasts.length === 0) return undefined;
    const ticksOf = (readings: Reading[]): number =>
      sumOf(readings, ({ ticks, reapedTicks }) => ticks + reapedTicks);
    const [first] = this.#first;
    const cpu =
      first && (Math.max(0, ticksOf(lasts) - ticksOf(this.#first)) * msPerTick) / (lasts[0]!.at - first.at);
    const candidates = lasts.map((last) => {
      const { pid, program, ticks } = last;
      const state = stateOf([...(this.#byPid.get(pid) ?? []), last], cpu ?? 1);
      const isHolder = lasts.some(({ parent }) => parent === pid) && isAgentsHelper(pid);
      const isParent = isHolder || state.waitsIn === "wait" || state.waitsIn === "sigwait";
      const weights = [byInterest.indexOf(state.state), !isParent, ticks >> 3, state.waitsOn !== "a pipe"];
      return { fields: { ...state, program, pid }, weights: weights.map(Number) };
    });
    candidates.sort((a, b) => b.weights.map((weight, at) => weight - a.weights[at]!).find(Boolean) ?? 0);
    return {
      ...candidates[0]!.fields,
      cpu: cpu && Math.round(100 * cpu) / 100,
      memoryBytes: sumOf(lasts, (last) => memoryOf(last, lasts)),
    };
  }
}
