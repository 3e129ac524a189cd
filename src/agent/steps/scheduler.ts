import type { Message } from "../../protocol/frames.ts";
import type {
  ListedStep,
  ListStepsAnswer,
  ListStepsRequest,
  RunStepRequest,
  StepCommand,
  StepDemand,
  StepNews,
  StepStop,
} from "../../protocol/job-steps.ts";
import type { Introduction } from "../../protocol/link.ts";
import { type Capacity, Slots } from "../decide/slots.ts";
import { StepHistory } from "../decide/step-history.ts";
import type { MemberPeer } from "../link/hub.ts";
import type { LeadRole } from "../roles.ts";
import type { SharedSteps } from "../sharing/steps.ts";
import { now, until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import { JobStep, type StepListener } from "./job-step.ts";
import { jobNameOf, type StepMessage } from "./messages.ts";

/**
 * Runs the job steps from the lead. A step waits until its pods have room, and a later one that fits may pass it.
 *
 * The steps of a script belong to its attempt, which is lost with any pod that one of them needs. In a standing cluster
 * only the step fails, and the pod's replacement takes later ones.
 */
export class StepScheduler {
  readonly slots: Slots;
  /** What `muster status` lists, besides the steps that wait. */
  listSteps = (): ListedStep[] => [...this.#history.steps, ...this.#waiting].map(({ listed }) => listed);

  /** The steps that have not ended, by their serial numbers. */
  readonly #steps = new Map<number, JobStep>();
  readonly #waiting = new Set<JobStep>();
  readonly #outputStreams = new Set<string>();
  #history = new StepHistory<JobStep>();
  /** The pods of the present attempt, by rank. */
  #members: Introduction[] = [];
  /** A worker remembers which steps it was told to stop, so a new lead must not begin with the numbers of the last. */
  #lastSerial = Math.floor(now());
  #hasScriptEnded = false;
  /** How many callers in other processes have yet to take their step's end. */
  #callers = 0;

  constructor(
    private readonly role: LeadRole,
    capacity: Capacity,
    private readonly shared?: SharedSteps,
  ) {
    this.slots = new Slots(capacity);
    const { hub, pod } = role;
    const take = (message: StepMessage, member: MemberPeer): void =>
      this.#steps.get(message.step)?.take(message, member);
    hub.handle<StepMessage>({
      ...{ "step-output": take, "step-task-ended": take, "step-fed": take },
      ...{ "step-gather": take, "step-mpi": take, "step-done": take },
    });
    role.coordinator.onMembership = () => this.#takeMembership();
    pod.control.serve<RunStepRequest, StepCommand, StepNews>("run-step", (request, caller) =>
      this.#serve(request, caller),
    );
    pod.control.serve<ListStepsRequest, Message, ListStepsAnswer>("list-steps", async (_, reader) => {
      reader.send({ type: "steps", steps: this.listSteps() });
      await reader.receive();
    });
  }

  /** Whether the job's tasks are being stopped, or none may start yet. */
  get isClosed(): boolean {
    const { phase, judge } = this.role.coordinator.lead;
    return phase.name !== "judging" || judge?.phase !== "running";
  }

  beginAttempt(members: Introduction[]): void {
    [this.#members, this.#history, this.#hasScriptEnded] = [members, new StepHistory(), false];
    if (this.role.pod.report.stepCount) this.#report();
  }

  /** What a step lacks that can never run. */
  lacks(demand: StepDemand): (StepNews & { type: "refused" })["lacks"] | undefined {
    return this.isClosed || this.#hasScriptEnded ? "job" : this.slots.lacks(demand);
  }

  /** Asks for a step that lacks nothing. The listener hears of it only after this has returned. */
  submit(name: string, demand: StepDemand, listener: StepListener): JobStep {
    const step = new JobStep(++this.#lastSerial, name, demand, listener);
    this.#steps.set(step.serial, step);
    this.#waiting.add(step);
    void this.#follow(step);
    return step;
  }

  signalAll(signal: string): void {
    for (const step of this.#steps.values()) step.obey({ type: "signal", signal });
  }

  /** Kills the steps that a script has left running, unless they are saving their state. Resolves once their callers have gone. */
  async endSteps(): Promise<void> {
    const stop: StepStop = { cause: "cancel", message: "the script had ended" };
    this.#hasScriptEnded = true;
    if (!this.isClosed)
      for (const step of this.#steps.values()) step.obey({ type: "stop", stop, kills: true });
    await until(() => this.#steps.size === 0);
    await until(() => this.#callers === 0, 5000);
  }

  /** The pod of a rank, unless it is leaving, has gone, or has come since the script began and so lacks its files. */
  memberAt(rank: number): MemberPeer | undefined {
    const { hub, coordinator } = this.role;
    const member = coordinator.lead.ready.has(rank) ? hub.members.get(rank) : undefined;
    return this.role.pod.isStanding || member?.incarnation === this.#members[rank]?.incarnation
      ? member
      : undefined;
  }

  #place(candidates: Iterable<JobStep> = this.#waiting): void {
    if (this.isClosed) return;
    for (const step of candidates) {
      step.layout = this.slots.take(
        step.demand,
        (rank) => !this.role.pod.isStanding || !!this.memberAt(rank),
      );
      if (!step.layout) continue;
      this.#waiting.delete(step);
      step.id = this.#history.count;
      this.#history.begin(step);
    }
  }

  async #follow(step: JobStep): Promise<void> {
    this.#place([step]);
    await Promise.resolve();
    if (!step.layout) void step.tell({ type: "waiting" });
    await until(() => step.layout ?? step.stop ?? this.isClosed);
    this.#waiting.delete(step);
    if (step.layout) await this.#run(step);
    if (this.isClosed || !step.layout) step.stop ??= { cause: "cancel", message: "the job was stopped" };
    step.hasEnded = true;
    this.#steps.delete(step.serial);
    if (step.layout) this.#conclude(step);
    if (step.stop) void step.tell({ type: "stopping", stop: step.stop });
    void step.tell({ type: "ended", code: step.mpiCode });
  }

  async #run(step: JobStep): Promise<void> {
    const { id, layout, serial } = step;
    const ranks = layout!.pods.map(({ rank }) => rank);
    const isCutShort = (): boolean => !!step.stop || this.isClosed;
    void step.tell({ type: "placed", id, layout: layout! });
    this.#report();
    await this.shared?.before(jobNameOf(serial), ranks);
    await until(() => step.launch ?? isCutShort());
    for (const rank of ranks) if (!this.memberAt(rank)) this.#lose(step, rank);
    if (!isCutShort()) {
      let number = 0;
      while (this.#outputStreams.has(`step-output-${number}`)) number++;
      const outputStream = `step-output-${number}`;
      this.#outputStreams.add(outputStream);
      const hosts = ranks.map((rank) => `${this.role.pod.settings.name}-${rank}`);
      await step.run(
        ranks.map((rank) => this.memberAt(rank)!),
        hosts,
        outputStream,
      );
      this.#outputStreams.delete(outputStream);
    }
    await this.shared?.after(jobNameOf(serial), ranks);
  }

  #conclude(step: JobStep): void {
    const { firstFailure, layout, record } = step;
    this.slots.release(layout!);
    this.#history.end(step);
    this.#report();
    this.#place();
    if (!firstFailure || !record.exitCode || this.role.pod.isStanding) return;
    const { coordinator } = this.role;
    const { task, code, isOutOfMemory, how } = firstFailure;
    const failure = { job: String(step.id), task, code, how, stepCode: record.exitCode };
    coordinator.handle({
      type: "event",
      rank: layout!.pods[layout!.podOfTask[task]!]!.rank,
      attempt: coordinator.lead.attempts,
      event: { type: "guest-failed", failure: { ...failure, cause: isOutOfMemory ? "memory" : "own" } },
    });
  }

  #report(): void {
    if (!this.role.pod.isStanding) this.role.pod.addToReport(this.#history.report);
  }

  #takeMembership(): void {
    for (const step of this.#steps.values()) {
      for (const member of step.members.filter((each) => step.isBusyIn(each))) {
        if (!this.isClosed && this.memberAt(member.rank) !== member) this.#lose(step, member.rank);
        if (member.link.hasEnded) step.release(member);
      }
    }
    this.#place();
  }

  #lose(step: JobStep, rank: number): void {
    const { coordinator, pod } = this.role;
    step.obey({
      type: "stop",
      stop: { cause: "loss", message: `pod ${pod.settings.name}-${rank} was lost` },
    });
    if (!this.role.pod.isStanding) coordinator.handle({ type: "finding", finding: { type: "loss", rank } });
  }

  /** When the job is stopped, the caller gets the signal too. It must not pass that on, or the tasks would lose their time. */
  async #serve({ name, demand }: RunStepRequest, caller: Connection<StepCommand, StepNews>): Promise<void> {
    const lacks = this.lacks(demand);
    if (lacks) return caller.send({ type: "refused", lacks });
    const step = this.submit(name, demand, (news) => {
      caller.send(news);
      return news.type === "output" ? caller.output.drained() : undefined;
    });
    const obey = (command: StepCommand): void =>
      void (this.isClosed && command.type !== "input" ? undefined : step.obey(command));
    this.#callers++;
    for (let command; (command = await caller.receive()); ) obey(command);
    this.#callers--;
    obey({ type: "stop", stop: { cause: "cancel", message: "its caller was killed" }, kills: true });
  }
}
