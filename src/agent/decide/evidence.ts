import type {
  AttemptEvent,
  Ending,
  GuestFailure,
  Introduction,
  ProcessEvent,
  Step,
} from "../../protocol/link.ts";
import { rangesOf } from "../../protocol/tasks/words.ts";
import { LastLines } from "./last-lines.ts";

/** One process of an attempt, as the lead knows it. */
export interface KnownProcess {
  member: Introduction;
  kind: Step["kind"];
  /** A script has no number. */
  task?: number;
  ending?: Ending;
  isClosed: boolean;
  lastLines: LastLines;
}

/** A task that the user's own launcher has started. It has an ending only if it has failed by itself. */
export type WatchedTask = Pick<KnownProcess, "member" | "task" | "ending">;

/** Why an attempt is being ended. */
export type Cause =
  /** A task has failed by itself, or a launcher has ended or stopped one. The endings then say what happened. */
  | { type: "failure" | "launcher" }
  /** A pod has left or gone, or the lead's own has been told to stop. */
  | { type: "loss" }
  | { type: "stall"; seconds: number; note?: string }
  /** The work has asked to be run again. */
  | { type: "requeue" }
  /** A task waits in MPI_Init for one that has ended. */
  | { type: "deadlock"; blocked: KnownProcess }
  /** A pod cannot start its part. */
  | { type: "refused"; message: string; member: Introduction }
  /** The runtime has seen that the work cannot give a true result. */
  | { type: "fault"; message: string };

/** Whether a process's ending is part of the result. */
export function isJudged({ kind }: { kind: string }): boolean {
  return kind === "task" || kind === "script";
}

export function endedByItself({ ending }: Pick<KnownProcess, "ending">): boolean {
  return ending?.cause === "own" || ending?.cause === "memory";
}

function addTo(counts: Map<number, number>, rank: number, change: number): void {
  counts.set(rank, Math.max(0, (counts.get(rank) ?? 0) + change));
}

/** All that the lead has learnt of one attempt. The counts keep each event's cost the same in a cluster of any size. */
export class Evidence {
  /** The tasks, or the one script, in the order of their starts, and how many there will be. */
  readonly work: KnownProcess[] = [];
  expected: number | undefined;
  endedCount = 0;
  /** The first task that ended with 0, and when the lead heard of it. */
  firstSuccess: { process: KnownProcess; at: number } | undefined;
  /** The launchers that Muster has started and that still run, and the first exit code of one, or the first but 0. */
  runningLaunchers = 0;
  launcherCode: number | undefined;

  /** Only the first cause counts. */
  cause: Cause | undefined;
  /** The first pod that left or went while the attempt still needed it, and whether any pod did at all. */
  lostMember: Introduction | undefined;
  hasLostAnyPod = false;
  hasLostJob = false;
  guestFailure: (GuestFailure & { member: Introduction }) | undefined;
  /** A task's call of MPI_Abort. It is certain if the launcher has said so, and not only the task's own output. */
  abort: { task: number; code: number; isCertain: boolean } | undefined;

  /** By number: the latest watched task, and how many tasks the latest run of a launcher has. */
  readonly #watched = new Map<number, WatchedTask>();
  #watchedCount = 0;

  readonly #processes = new Map<string, KnownProcess>();
  /** By rank: how many of a pod's processes have yet to end, or to deliver their output. A pod that ran none is unset. */
  readonly #unfinished = new Map<number, number>();
  /** By rank: how many daemons a pod has been asked for and has yet to start. */
  readonly #expectedDaemons = new Map<number, number>();
  #succeededCount = 0;

  get hasEveryEnding(): boolean {
    return this.endedCount === this.expected;
  }

  /** Whether every task has ended by itself with 0, and all of its output has come. */
  get hasEveryTaskSucceeded(): boolean {
    return this.#succeededCount === this.expected;
  }

  get isScript(): boolean {
    return this.work[0]?.kind === "script";
  }

  /** The tasks of the latest run of the user's own launcher. A script may well go on after an earlier run has failed. */
  get watched(): WatchedTask[] {
    return [...this.#watched.values()].filter(({ task }) => task! < this.#watchedCount);
  }

  addWatched(member: Introduction, event: AttemptEvent & { type: "watched" }): void {
    const { task } = event;
    if ("abortCode" in event) return void (this.abort = { task, code: event.abortCode, isCertain: true });
    if ("ending" in event) return void this.#watched.set(task, { member, task, ending: event.ending });
    this.#watched.set(task, { member, task });
    this.#watchedCount = Math.max(event.tasks, task + 1);
    if (this.abort?.task === task) this.abort = undefined;
  }

  hasRunIn(rank: number): boolean {
    return this.#unfinished.has(rank);
  }

  isBusyIn(rank: number): boolean {
    return !!this.#unfinished.get(rank) || !!this.#expectedDaemons.get(rank);
  }

  expectDaemon(rank: number): void {
    addTo(this.#expectedDaemons, rank, 1);
  }

  find(rank: number, id: number): KnownProcess | undefined {
    return this.#processes.get(`${rank}/${id}`);
  }

  add(member: Introduction, event: ProcessEvent, now: number): void {
    const process = this.find(member.rank, event.id);
    if (event.type === "started") this.#addProcess(member, event);
    else if (process && event.type === "ended") this.#addEnding(process, event, now);
    else if (process && event.type === "closed") this.#addClose(process);
  }

  #addProcess(member: Introduction, { id, kind, numbers }: ProcessEvent & { type: "started" }): void {
    const process = { member, kind, task: numbers?.task, isClosed: false, lastLines: new LastLines() };
    this.#processes.set(`${member.rank}/${id}`, process);
    addTo(this.#unfinished, member.rank, 1);
    if (kind === "daemon") addTo(this.#expectedDaemons, member.rank, -1);
    if (!isJudged(process)) return;
    this.work.push(process);
    // A launcher that starts its tasks a second time, as torchrun can, has to see all of them succeed.
    this.expected = Math.max(numbers?.tasks ?? 1, this.work.length);
  }

  #addEnding(
    process: KnownProcess,
    { code, cause, at }: ProcessEvent & { type: "ended" },
    now: number,
  ): void {
    process.ending = { code, cause, at };
    if (process.kind === "launcher") this.launcherCode ||= code;
    if (!isJudged(process)) return;
    this.endedCount++;
    if (code === 0 && endedByItself(process)) this.firstSuccess ??= { process, at: now };
  }

  /** A process closes after it has ended, or else when it is certain that nobody will learn how it did. */
  #addClose(process: KnownProcess): void {
    process.isClosed = true;
    addTo(this.#unfinished, process.member.rank, -1);
    if (process.kind === "launcher") this.runningLaunchers--;
    if (isJudged(process) && process.ending?.code === 0 && endedByItself(process)) this.#succeededCount++;
  }

  /** The numbers of the tasks that have ended, or of those that have not, as ranges such as `0-2,5`. A long list is cut. */
  formatTasks(haveEnded: boolean): string {
    const ended = new Set(this.work.flatMap(({ task, ending }) => (ending ? [task] : [])));
    const tasks = Array.from({ length: this.expected ?? 0 }, (_, task) => task);
    return rangesOf(tasks.filter((task) => ended.has(task) === haveEnded))
      .slice(0, 12)
      .join(",");
  }
}
