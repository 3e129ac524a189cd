import { hexOf, joinBytes } from "../../protocol/bytes.ts";
import type {
  ListedStep,
  StepCommand,
  StepDemand,
  StepLaunch,
  StepLayout,
  StepNews,
  StepRecord,
  StepStop,
  TaskEnding,
} from "../../protocol/job-steps.ts";
import type { Order } from "../../protocol/link.ts";
import { signalOf } from "../../protocol/signals.ts";
import { failureGraceMs } from "../decide/judge.ts";
import { MpiWatch } from "../decide/mpi-watch.ts";
import { worseEnding } from "../decide/step-history.ts";
import type { MemberPeer } from "../link/hub.ts";
import { randomBytes } from "../system/files.ts";
import { after, now, until } from "../system/loop.ts";
import { jobNameOf, type StepMessage, type StepOrder, type StepStart } from "./messages.ts";

/** Takes a step's news. If it returns a promise for output, the tasks are held back until that has resolved. */
export type StepListener = (news: StepNews) => Promise<void> | void;

function isCrash({ code, isSignal, isOutOfMemory }: TaskEnding): boolean {
  return (
    !!isOutOfMemory ||
    (!!isSignal && ["SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL"].includes(signalOf(code) ?? ""))
  );
}

/** One job step, as the lead follows it from its request to the end of its last task. */
export class JobStep {
  /** These are set once the step has room. */
  id = -1;
  layout: StepLayout | undefined;
  launch: StepLaunch | undefined;
  /** The id by which the user knows the step, if that is not `id`. */
  label: string | undefined;
  /** The step's pods, by their position in the layout, once its tasks have been started. */
  members: MemberPeer[] = [];
  stop: StepStop | undefined;
  /** The task that failed first, and not because the step was being stopped. `how` is set where its exit code does not say that. */
  firstFailure: (TaskEnding & { how?: string }) | undefined;
  hasEnded = false;

  #worst: TaskEnding | undefined;
  #times: { began: number; ended?: number } | undefined;
  /** The pods in which something of the step may still run, and those that have yet to take the last input. */
  readonly #busy = new Set<MemberPeer>();
  #hungry = new Set<MemberPeer>();
  readonly #gathered = new Map<MemberPeer, Uint8Array[]>();
  readonly #mpi = new MpiWatch();
  #isMpiSuspect = false;
  #hasMpiFailed = false;
  readonly #timers: (() => void)[] = [];

  constructor(
    readonly serial: number,
    readonly name: string,
    readonly demand: StepDemand,
    readonly tell: StepListener,
  ) {}

  get record(): StepRecord {
    const { id, name, demand, stop } = this;
    const { began = 0, ended = now() } = this.#times ?? { ended: 0 };
    const isOwnEnd = this.hasEnded && (!stop || stop.cause === "failure" || stop.cause === "time");
    return {
      ...{ id, name, tasks: demand.tasks, pods: demand.pods, seconds: Math.round(ended - began) / 1000 },
      began: Math.floor(began) || undefined,
      // Tasks that were stopped may well exit with 0. That is not a success.
      exitCode: isOwnEnd ? (this.mpiCode ?? (this.#worst?.code || Number(!!stop))) : undefined,
    };
  }

  /** If the step was stopped because its MPI world had failed, the other tasks' codes say nothing of the cause. */
  get mpiCode(): number | undefined {
    return this.#hasMpiFailed ? this.firstFailure!.code || 1 : undefined;
  }

  get listed(): ListedStep {
    const { id, ...record } = this.record;
    const state = this.hasEnded ? "ended" : this.layout ? "running" : "waiting";
    return { ...record, id: this.layout && String(id), state, note: this.stop?.message };
  }

  /** Starts the tasks, and resolves when nothing is left of them in any pod that is still there. */
  async run(members: MemberPeer[], hosts: string[], outputStream: string): Promise<void> {
    const { tasks, podVariables, timeLimitSeconds, ...program } = this.launch!;
    const { podOfTask } = this.layout!;
    const shares = members.map((): StepStart["tasks"] => []);
    for (const [task, at] of podOfTask.entries())
      shares[at]!.push({
        ...tasks[task],
        numbers: { task, tasks: podOfTask.length, localTask: shares[at]!.length },
      });
    const name = program.hasPmi && hexOf(randomBytes(16));
    [this.members, this.#times] = [members, { began: now() }];
    for (const [pod, member] of members.entries()) {
      this.#busy.add(member);
      member.link.send<StepOrder>({
        ...{ type: "step-start", step: this.serial, outputStream, tasks: shares[pod]! },
        label: this.label ?? String(this.id),
        program: { ...program, variables: { ...program.variables, ...podVariables?.[pod] } },
        world: name ? { name, hosts, podOfTask, pod } : undefined,
      });
    }
    if (tasks.some(({ input }) => input === "stream")) void this.tell({ type: "input-wanted" });
    if (timeLimitSeconds)
      this.#after(timeLimitSeconds * 1000, () =>
        this.#stop({ cause: "time", message: "its time limit passed" }),
      );
    await until(() => this.#busy.size === 0);
    this.#times.ended = now();
    for (const cancel of this.#timers) cancel();
  }

  obey(command: StepCommand): void {
    switch (command.type) {
      case "launch":
        return void (this.launch ??= command.launch);
      case "input":
        this.#hungry = new Set(command.bytes.length > 0 ? this.#busy : []);
        return this.#orderAll({ type: "step-input", step: this.serial, bytes: command.bytes });
      case "signal":
        return this.#orderAll({ type: "step-signal", step: this.serial, signal: command.signal });
      case "stop":
        return this.#stop(command.stop, command.kills);
    }
  }

  take(message: StepMessage, member: MemberPeer): void {
    switch (message.type) {
      case "step-output": {
        const { task, stream, bytes, outputStream } = message;
        const consume = (): void => member.link.consume(outputStream, message);
        return void (this.tell({ type: "output", task, stream, bytes })?.then(consume) ?? consume());
      }
      case "step-task-ended":
        return this.#takeEnding(message.ending);
      case "step-fed":
        return this.#takeFed(member);
      case "step-gather":
        return this.#gather(member, message.bytes);
      case "step-mpi":
        if (message.call === "abort")
          return this.#failMpi(
            message.task,
            message.code! & 255,
            `called MPI_Abort with the error code ${message.code}`,
          );
        this.#mpi.takeCall(message.task, message.call);
        return this.#watchMpi();
      case "step-done":
        return this.release(member);
    }
  }

  /** Waits no longer for a pod. */
  release(member: MemberPeer): void {
    this.#busy.delete(member);
    this.#takeFed(member);
  }

  isBusyIn(member: MemberPeer): boolean {
    return this.#busy.has(member);
  }

  /** After a failure the other tasks have only a short time. */
  #stop(stop: StepStop, kills = false): void {
    if (this.hasEnded || this.#times?.ended) return;
    const kill = (): void => this.obey({ type: "signal", signal: "SIGKILL" });
    if (!this.stop) void this.tell({ type: "stopping", stop: (this.stop = stop) });
    if (kills) return kill();
    for (const { link } of this.#busy) link.send<Order>({ type: "stop-job", job: jobNameOf(this.serial) });
    if (stop.cause === "failure") this.#after(failureGraceMs, kill);
  }

  #takeEnding(ending: TaskEnding): void {
    this.#worst = worseEnding(this.#worst, ending);
    if (ending.code !== 0 && !this.stop) this.firstFailure ??= ending;
    // Another task may notice a crash, and fail, before the lead hears of it.
    if (this.firstFailure && isCrash(ending) && !isCrash(this.firstFailure)) this.firstFailure = ending;
    void this.tell({ type: "task-ended", ending });
    this.#mpi.takeEnd(ending.task);
    this.#watchMpi();
  }

  #failMpi(task: number, code: number, how: string): void {
    if (this.stop) return;
    this.firstFailure ??= { task, code, how };
    this.#hasMpiFailed = true;
    this.#stop({ cause: "failure", message: `task ${task} ${how}` });
  }

  /** Tasks that all fail in the same way get a moment to do so by themselves, and to say why. */
  #watchMpi(): void {
    if (this.#isMpiSuspect || !this.#mpi.problem) return;
    this.#isMpiSuspect = true;
    this.#after(2000, () => {
      const { problem } = this.#mpi;
      this.#isMpiSuspect = false;
      if (problem) this.#failMpi(problem.task, 0, problem.how);
    });
  }

  #takeFed(member: MemberPeer): void {
    if (this.#hungry.delete(member) && this.#hungry.size === 0) void this.tell({ type: "input-wanted" });
  }

  #gather(member: MemberPeer, bytes: Uint8Array): void {
    this.#gathered.set(member, [...(this.#gathered.get(member) ?? []), bytes]);
    if (this.#gathered.size < this.members.length) return;
    const parts = this.members.map((each) => this.#gathered.get(each)!.shift()!);
    for (const [each, waiting] of this.#gathered) if (waiting.length === 0) this.#gathered.delete(each);
    const sizes = parts.map(({ length }) => length);
    this.#orderAll({ type: "step-gathered", step: this.serial, sizes, bytes: joinBytes(parts) });
  }

  #after(milliseconds: number, call: () => void): void {
    this.#timers.push(after(milliseconds, call));
  }

  #orderAll(order: StepOrder): void {
    for (const { link } of this.#busy) link.send(order);
  }
}
