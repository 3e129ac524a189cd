import type {
  AttemptEvent,
  AttemptSetup,
  MemberMessage,
  Order,
  ProcessKind,
  Step,
  StopCause,
  TaskNumbers,
} from "../../protocol/link.ts";
import { isJudged } from "./evidence.ts";
import { failureGraceMs } from "./judge.ts";

/**
 * A pod's part in the work. It carries out the lead's orders, and it alone decides when a task is signalled, so each
 * task gets one signal and its time, however many causes there are to stop it.
 */

export interface NewProcess {
  id: number;
  kind: ProcessKind;
  numbers?: TaskNumbers;
  caller?: number;
  holdsTasks?: boolean;
  isLogin?: boolean;
  /** The job that a guest belongs to. */
  job?: string;
}

export type MemberEvent =
  | { type: "order"; order: Order }
  /** The pod's hooks have run. */
  | { type: "prepared" }
  /** A link to a lead has begun, or has ended for good. */
  | { type: "linked" | "unlinked" }
  /** The pod has been told to stop. */
  | { type: "leave" }
  /** The runtime has lost its own hold on the work, so that all of it must stop. */
  | { type: "abandon" }
  | ({ type: "started" } & NewProcess)
  | { type: "ended"; id: number; code: number; isOutOfMemory: boolean }
  /** Its output has been sent. */
  | { type: "closed"; id: number }
  /** Nothing is left of a process that was signalled, nor of those that it started. */
  | { type: "vanished"; id: number }
  /** Its launcher has signalled it, or has gone. */
  | { type: "orphaned"; id: number }
  /** Something else that the lead should know. */
  | { type: "tell"; event: AttemptEvent }
  | { type: "swept" }
  | { type: "tick" };

export type MemberAction =
  | { type: "send"; message: MemberMessage }
  | { type: "begin"; setup: AttemptSetup }
  | { type: "start"; step: Step }
  | { type: "signal" | "kill" | "forget"; id: number }
  /** Kills the launchers, and all else that the attempt has left. The answer is `swept`. */
  | { type: "sweep" };

interface HeldProcess extends NewProcess {
  code?: number;
  isClosed: boolean;
  stop?: { cause: StopCause; at: number; killAt: number; hasVanished?: boolean };
}

export class Member {
  /** The attempt that this pod takes part in, or 0. */
  attempt = 0;
  /** Why the attempt's tasks are being stopped, if they are. */
  stopCause: StopCause | undefined;
  isLeaving = false;
  readonly stoppedJobs = new Set<string>();

  readonly #processes = new Map<number, HeldProcess>();
  /** The processes that have been signalled, and have yet to vanish. */
  readonly #stopping = new Set<HeldProcess>();
  #guests = 0;
  #lastAttempt: number | undefined;
  #isPrepared = false;
  /** A link is `open` until the lead has been told that this pod is ready. Only then does it hear of any process. */
  #link: "none" | "open" | "ready" = "none";
  /** What to do when every task has stopped. */
  #whenStopped: "tell" | "sweep" | undefined;
  /** While this is set the pod is being swept, and later orders wait here. */
  #waitingOrders: Order[] | undefined;
  #actions: MemberAction[] = [];

  constructor(private readonly graceSeconds: number) {}

  /** Whether a task may start. */
  get acceptsTasks(): boolean {
    return !this.stopCause && !this.isLeaving;
  }

  get isStoppingAny(): boolean {
    return this.#stopping.size > 0;
  }

  /** Whether nothing runs here, and no task that was stopped may still be needed by its launcher. */
  get isIdle(): boolean {
    const isDone = ({ code, isClosed, stop }: HeldProcess): boolean =>
      code !== undefined && isClosed && !stop;
    return !this.#waitingOrders && [...this.#processes.values()].every(isDone);
  }

  /** Whether a process was told to stop. */
  wasStopped(id: number): boolean {
    return !!this.#processes.get(id)?.stop;
  }

  handle(event: MemberEvent, now: number): MemberAction[] {
    this.#take(event, now);
    if (this.#whenStopped && this.#haveTasksStopped()) {
      if (this.#whenStopped === "tell") this.#tell({ type: "stopped" });
      else this.#actions.push({ type: "sweep" });
      this.#whenStopped = undefined;
    }
    if (this.#link === "open" && this.#isPrepared && !this.isLeaving && !this.#waitingOrders) {
      this.#link = "ready";
      this.#send({ type: "ready", lastAttempt: this.#lastAttempt });
    }
    return this.#actions.splice(0);
  }

  #take(event: MemberEvent, now: number): void {
    switch (event.type) {
      case "order":
        return this.#obey(event.order, now);
      case "prepared":
        return void (this.#isPrepared = true);
      case "linked":
        return void (this.#link = "open");
      case "unlinked":
        this.#link = "none";
        this.#waitingOrders &&= [];
        return void (this.attempt = 0);
      case "abandon":
        return this.#clear("launcher", now);
      case "leave":
        return this.#leave(now);
      case "started":
        return this.#add(event, now);
      case "tell":
        return this.#tell(event.event);
      case "swept":
        return this.#takeSwept(now);
      case "tick":
        for (const { id, stop } of this.#stopping)
          if (now >= stop!.killAt) this.#actions.push({ type: "kill", id });
        return;
      default: {
        const process = this.#processes.get(event.id);
        if (process) this.#update(process, event, now);
      }
    }
  }

  #obey(order: Order, now: number): void {
    if (this.#waitingOrders) return void this.#waitingOrders.push(order);
    switch (order.type) {
      case "attempt":
        [this.attempt, this.stopCause] = [order.setup.attempt, undefined];
        this.#lastAttempt = Number(order.setup.variables.MUSTER_ATTEMPT) || undefined;
        this.#actions.push({ type: "begin", setup: order.setup });
        if (this.#guests > 0) this.#tell({ type: "guests", hasAny: true });
        return;
      case "step":
        if (this.acceptsTasks) this.#actions.push({ type: "start", step: order.step });
        return;
      case "stop":
        this.#tell({ type: "stopping" });
        this.#whenStopped = "tell";
        return this.#stopAll("lead", now);
      case "kill":
        // The tasks of a pod that leaves keep all of their time. Those that were signalled late keep the shorter time.
        for (const { stop } of this.#stopping)
          if (stop!.cause !== "leaving") stop!.killAt = Math.min(stop!.killAt, stop!.at + failureGraceMs);
        return;
      case "kill-leftovers":
        for (const { id, kind } of this.#processes.values())
          if (kind === "task") this.#actions.push({ type: "kill", id });
        return;
      case "clear":
        return this.#clear("lead", now);
      case "stop-job":
        this.stoppedJobs.add(order.job);
        for (const process of this.#processes.values())
          if (process.job === order.job) this.#stop(process, "lead", now);
        return;
      default:
    }
  }

  #leave(now: number): void {
    if (this.isLeaving) return;
    this.isLeaving = true;
    this.#send({ type: "leaving" });
    const jobs = new Set([...this.#processes.values()].flatMap(({ job, stop }) => (stop ? [] : (job ?? []))));
    for (const job of jobs) this.#tell({ type: "job-lost", job });
    this.#stopAll("leaving", now);
  }

  #clear(cause: StopCause, now: number): void {
    if (this.#waitingOrders) return;
    this.#stopAll(cause, now);
    [this.#waitingOrders, this.#whenStopped] = [[], "sweep"];
  }

  #takeSwept(now: number): void {
    const orders = this.#waitingOrders ?? [];
    this.#waitingOrders = undefined;
    for (const process of this.#processes.values()) if (process.kind !== "guest") this.#forget(process);
    if (this.stopCause === "lead" || this.stopCause === "leaving") this.#tell({ type: "cleared" });
    else this.stopCause = undefined;
    for (const order of orders) this.#obey(order, now);
  }

  #add({ id, kind, numbers, caller, holdsTasks, job }: NewProcess, now: number): void {
    const process = { id, kind, numbers, caller, holdsTasks, job, isClosed: kind === "guest" };
    this.#processes.set(id, process);
    if (kind !== "guest") this.#tell({ type: "started", id, kind, numbers, caller });
    else if (++this.#guests === 1) this.#tell({ type: "guests", hasAny: true });
    // The others may have been told to stop just as this one started.
    const cause = this.isLeaving
      ? "leaving"
      : (this.stopCause ?? (this.stoppedJobs.has(job ?? "") ? "lead" : undefined));
    if (cause) this.#stop(process, cause, now);
  }

  #update(process: HeldProcess, event: MemberEvent & { id: number }, now: number): void {
    const { id, kind, stop } = process;
    if (event.type === "ended" && process.code === undefined) {
      process.code = event.code;
      const cause = stop?.cause ?? (event.isOutOfMemory ? "memory" : "own");
      if (kind !== "guest") this.#tell({ type: "ended", id, code: event.code, cause, at: now });
    } else if (event.type === "closed") {
      process.isClosed = true;
      this.#tell({ type: "closed", id });
    } else if (event.type === "vanished" && stop) {
      stop.hasVanished = true;
      this.#stopping.delete(process);
    } else if (event.type === "orphaned" && process.code === undefined && !stop) {
      if (kind !== "guest") this.#tell({ type: "interrupted" });
      this.#stop(process, "launcher", now);
    }
    if (kind === "guest" && (stop ? stop.hasVanished : process.code !== undefined)) this.#forget(process);
  }

  #forget(process: HeldProcess): void {
    this.#processes.delete(process.id);
    this.#stopping.delete(process);
    this.#actions.push({ type: "forget", id: process.id });
    if (process.kind === "guest" && --this.#guests === 0) this.#tell({ type: "guests", hasAny: false });
  }

  #stopAll(cause: StopCause, now: number): void {
    this.stopCause = cause === "launcher" ? (this.stopCause ?? cause) : cause;
    for (const process of this.#processes.values()) this.#stop(process, cause, now);
  }

  /** What a task that has succeeded has left running is not signalled. It goes when the pod is swept. */
  #stop(process: HeldProcess, cause: StopCause, now: number): void {
    const hasTasks = isJudged(process) || process.kind === "guest" || process.holdsTasks;
    if (!hasTasks || process.stop || process.code === 0) return;
    process.stop = { cause, at: now, killAt: now + this.graceSeconds * 1000 };
    this.#stopping.add(process);
    this.#actions.push({ type: "signal", id: process.id });
  }

  #haveTasksStopped(): boolean {
    return (
      this.#stopping.size === 0 &&
      [...this.#processes.values()].every((each) => each.isClosed || !isJudged(each))
    );
  }

  #tell(event: AttemptEvent): void {
    if (this.attempt) this.#send({ type: "event", attempt: this.attempt, event });
  }

  #send(message: MemberMessage): void {
    if (this.#link === "ready") this.#actions.push({ type: "send", message });
  }
}
