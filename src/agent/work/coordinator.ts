import { bytesOf, textOf } from "../../protocol/bytes.ts";
import type { Exports, Introduction, MemberMessage, Order } from "../../protocol/link.ts";
import { rememberedBytes } from "../decide/last-lines.ts";
import { type AttemptPlan, Lead, type LeadAction, type LeadEvent } from "../decide/lead.ts";
import { Daemons } from "../hosts/daemons.ts";
import type { Hub, MemberPeer } from "../link/hub.ts";
import type { Pod } from "../pod.ts";
import type { Launcher } from "../runtime.ts";
import { every, now, until } from "../system/loop.ts";
import { Collector } from "../usage/collector.ts";
import { Outputs } from "./outputs.ts";
import { outputStream } from "./task-output.ts";

type OutputMessage = MemberMessage & { type: "output" };

/** Runs the work from the lead. It carries out what `Lead` decides, and tells that what the members say. */
export class Coordinator {
  readonly lead: Lead;
  readonly outputs: Outputs;
  readonly usage: Collector;
  /** When the latest attempt began. */
  attemptBeganAt: number | undefined;
  launcher: Launcher | undefined;
  /** Is awaited before each attempt is planned. */
  beforeAttempt: ((members: Introduction[]) => Promise<void>) | undefined;
  /** Is called when a pod has become ready, has begun to leave, or has gone. */
  onMembership: (() => void) | undefined;
  /** Resolves with what the message of a stall should say of the tasks. */
  examineStall: (() => Promise<string | undefined>) | undefined;
  #daemons: Daemons | undefined;
  #exports: Exports | undefined;
  #isAbandoned = false;
  /** What the runtime has thrown while it planned or reviewed an attempt. */
  #failure: { error: unknown } | undefined;

  constructor(
    private readonly pod: Pod,
    readonly hub: Hub,
    isElastic: boolean,
  ) {
    this.lead = new Lead({ ...pod.settings, isElastic });
    this.outputs = new Outputs(pod);
    this.usage = new Collector(pod, hub);
    hub.handle<MemberMessage>({
      ready: ({ lastAttempt = 0 }, member) => {
        // A lead that was cut off may have begun an attempt of which the operator never heard.
        if (this.lead.attempts === 0 && lastAttempt > pod.earlierAttempts)
          pod.addToReport({ earlierAttempts: lastAttempt });
        this.handle({ type: "ready", member });
      },
      leaving: (_, { rank }) => this.handle({ type: "leaving", rank }),
      event: (message, { rank }) => {
        this.#daemons?.takeEvent(rank, message.event);
        this.handle({ ...message, rank });
      },
      output: (message, member) => this.#takeOutput(message, member),
    });
    hub.watch({
      onJoin: (member) => this.#sendExports(member),
      onLeave: ({ rank }) => this.handle({ type: "gone", rank }),
    });
    every(1000, () => this.handle({ type: "tick", isOutputHeldBack: !pod.log.hasRoom }));
  }

  /** Gives every pod what the lead's hooks have left for the work. */
  share(exports: Exports): void {
    this.#exports = exports;
    for (const member of this.hub.members.values()) this.#sendExports(member);
  }

  /** Runs attempts until the work's result is final, or until the pod is stopped. */
  async run(launcher: Launcher): Promise<void> {
    this.launcher = launcher;
    this.#daemons = new Daemons(this.pod, launcher, {
      start: (rank, step) => this.handle({ type: "daemon", rank, step }),
      linkOf: (rank) => this.hub.members.get(rank)?.link,
    });
    this.handle({ type: "start" });
    await until(() => this.lead.phase.name === "done" || this.#isAbandoned || this.#failure);
    if (this.#failure) throw this.#failure.error;
    if (!this.pod.hasWorkEnded) return;
    this.pod.printTime("fluxsubmit", this.pod.report.began!);
    if (this.pod.settings.mode === "launcher" && this.pod.report.exitCode === 0) this.#warnOfUnusedPods();
  }

  /** Makes `run` return, although some pod has not yet stopped its tasks. */
  abandon(): void {
    this.#isAbandoned = true;
  }

  handle(event: LeadEvent): void {
    for (const action of this.lead.handle(event, now())) this.#perform(action);
    if (event.type === "ready" || event.type === "leaving" || event.type === "gone") this.onMembership?.();
  }

  #perform(action: LeadAction): void {
    const { pod } = this;
    switch (action.type) {
      case "send":
        return this.hub.members.get(action.rank)?.link.send(action.order);
      case "plan":
        return this.#ask(async () => ({
          type: "planned",
          plan: await this.#plan(action.members, action.attempt),
        }));
      case "review":
        return this.#ask(async () => ({
          type: "reviewed",
          review: (await this.launcher!.review?.(action.verdict)) ?? {},
        }));
      case "examine":
        return this.#ask(async () => ({ type: "examined", note: await this.examineStall?.() }));
      case "begin":
        pod.ownRelay.catchUp();
        pod.isReady = true;
        this.attemptBeganAt = now();
        this.outputs.beginAttempt();
        this.usage.beginAttempt(action.attempt);
        return pod.addToReport({ attempts: action.attempt, began: pod.report.began ?? now() });
      case "say":
        return pod.say(action.message);
      case "result":
        if (action.report.exitCode !== undefined) pod.handle("endWork");
        // Work that is stopped has no result, whatever its tasks do next.
        if (pod.hasWorkEnded) pod.addToReport({ ...action.report, ended: now() });
        else if (action.report.exitCode === undefined && !pod.report.reason) pod.addToReport(action.report);
        return;
      case "done":
        void this.usage.finish();
    }
  }

  #ask(question: () => Promise<LeadEvent>): void {
    question().then(
      (answer) => this.handle(answer),
      (error: unknown) => (this.#failure = { error }),
    );
  }

  /** Adds what every attempt has to the runtime's plan. */
  async #plan(members: Introduction[], attempt: number): Promise<AttemptPlan> {
    if (this.beforeAttempt) await this.beforeAttempt(members);
    const plan = await this.launcher!.plan(members, attempt);
    this.#daemons!.beginAttempt(members);
    const variables = {
      MUSTER_ATTEMPT: String(attempt + this.pod.earlierAttempts),
      MUSTER_LEAD: this.pod.introduction.address,
    };
    const addresses = this.pod.settings.hostNames && members.map(({ address }) => address);
    const setupOf: AttemptPlan["setupOf"] = (rank) => {
      const setup = plan.setupOf(rank);
      return { addresses, ...setup, variables: { ...variables, ...setup.variables } };
    };
    return { ...plan, setupOf };
  }

  #sendExports({ link }: MemberPeer): void {
    if (this.#exports) link.send<Order>({ type: "exports", exports: this.#exports });
  }

  #takeOutput(message: OutputMessage, { rank, link }: MemberPeer): void {
    const { id, task, stream, bytes } = message;
    const consume = (): void => link.consume(outputStream, message);
    const kind = this.lead.judge?.evidence.find(rank, id)?.kind;
    if (kind === "daemon") return void this.#daemons!.takeOutput(rank, id, stream, bytes).then(consume);
    if (kind === "launcher") return this.pod.log.write({ stream, bytes: this.#readLauncher(bytes) }, consume);
    const text = textOf(bytes.subarray(-rememberedBytes));
    this.handle({ type: "output", rank, id, stream, text });
    const finding = stream === 2 && this.launcher?.readTaskError?.(textOf(bytes), task);
    if (finding) this.handle({ type: "finding", finding });
    this.pod.log.write(message, consume);
  }

  /** Returns the lines to show. Once the attempt is being cleared, a launcher would only complain of its daemons' end. */
  #readLauncher(bytes: Uint8Array): Uint8Array {
    const lines = textOf(bytes).match(/[^\n]*\n|[^\n]+/g) ?? [];
    const shown = lines.filter((line) => {
      const finding = this.launcher?.readLauncherLine?.(line);
      if (finding) this.handle({ type: "finding", finding });
      return this.lead.judge?.phase !== "clearing";
    });
    return bytesOf(shown.join(""));
  }

  #warnOfUnusedPods(): void {
    const { name, size } = this.pod.settings;
    const workers = Array.from({ length: size - 1 }, (_, at) => at + 1);
    const [first, ...others] =
      this.launcher!.unusedRanks?.() ?? workers.filter((rank) => !this.#daemons!.usedRanks.has(rank));
    if (first === undefined) return;
    const more = others.length > 0 ? ` or ${others.length} more` : "";
    this.pod.say(
      `warning: the launcher started no task in pod ${name}-${first}${more}; only mpirun, mpiexec or flux run reaches the other pods`,
    );
  }
}
