import type { StateAnswer, StateRequest } from "../protocol/control.ts";
import type { Message } from "../protocol/frames.ts";
import type { Order } from "../protocol/link.ts";
import type { Notice } from "../protocol/notice.ts";
import { fileNames } from "../protocol/settings.ts";
import { LeadNotices } from "./decide/notices.ts";
import { placeInputs } from "./files/inputs.ts";
import { Steps } from "./hooks/steps.ts";
import { PodSurveyor } from "./inspect/pod-surveyor.ts";
import { Surveyor } from "./inspect/surveyor.ts";
import { Hub } from "./link/hub.ts";
import { Uplink } from "./link/uplink.ts";
import { type Pod, PodLoss } from "./pod.ts";
import type { PodRuntime } from "./runtime.ts";
import { now, poll, until } from "./system/loop.ts";
import { Coordinator } from "./work/coordinator.ts";
import { serveLaunchedTasks } from "./work/launched-tasks.ts";
import { finishWorkers, WorkerPost } from "./work/post.ts";
import { Runner } from "./work/runner.ts";
import { serveWatchedTasks } from "./work/watched-tasks.ts";
import { noteOpenFiles } from "./workspace/cut-short.ts";
import { Keeper } from "./workspace/keeper.ts";
import { PodFiles } from "./workspace/pod-files.ts";

/** What the lead and a worker each do, from their first hook to their end. */

export type Runtime = PodRuntime<LeadRole, WorkerRole>;

/** The other pods' tasks get the signal a moment later than this pod's, and their last output must arrive. */
const stopMarginMs = 5000;

export abstract class Role {
  readonly uplink: Uplink;
  readonly runner: Runner;
  /** It is unset if the job can have no workspace. */
  readonly files: PodFiles | undefined;
  abstract steps: Steps | undefined;

  constructor(
    readonly pod: Pod,
    protected readonly runtime: Runtime,
  ) {
    this.uplink = new Uplink(pod);
    this.runner = new Runner(pod, this.uplink, runtime);
    serveLaunchedTasks(this.runner);
    serveWatchedTasks(this.runner);
    new PodSurveyor(this.runner, this.uplink);
    const { workspace } = pod.settings;
    this.files = workspace && new PodFiles(pod, workspace, this.uplink, () => this.runner.attempt?.leftovers);
    this.runner.beforeStop = () => this.files?.address && noteOpenFiles(pod.container);
    pod.control.serve<StateRequest, Message, StateAnswer>("state", (_, connection) => {
      connection.send({ type: "state", state: { ...pod.state, environment: this.shellEnvironment() } });
    });
  }

  /** Resolves when the pod has nothing more to do. It rejects with a `PodFailure` or a `PodLoss`. */
  abstract run(): Promise<void>;

  /** Stops the pod's tasks, and resolves when the container may exit. `isDone` says whether `run` has settled. */
  abstract stop(isDone: () => boolean): Promise<void>;

  /** Says goodbye to the other pods. */
  abstract close(): Promise<void>;

  notice(): Notice {
    return {};
  }

  /** The variables of a command that `muster shell` runs. */
  protected shellEnvironment(): Record<string, string> {
    return this.pod.state.environment;
  }

  protected get stopMs(): number {
    return this.pod.settings.graceSeconds * 1000 + stopMarginMs;
  }
}

export class LeadRole extends Role {
  readonly hub: Hub;
  readonly coordinator: Coordinator;
  readonly surveyor: Surveyor;
  readonly keeper: Keeper | undefined;
  steps: Steps | undefined;
  /** A runtime sets this if it may have something to save once the tasks have stopped. */
  shutdownMs = 0;
  readonly #notices: LeadNotices;
  #finishing: Promise<void> | undefined;

  constructor(pod: Pod, runtime: Runtime) {
    super(pod, runtime);
    this.hub = new Hub(pod);
    this.coordinator = new Coordinator(pod, this.hub, !!runtime.isElastic);
    this.surveyor = new Surveyor(pod, this.coordinator);
    const keeper = (this.keeper = this.files && new Keeper(pod, this.files, this.hub, this.coordinator.lead));
    if (keeper)
      this.coordinator.beforeAttempt = (members) => keeper.beforeAttempt(members.map(({ rank }) => rank));
    this.#notices = new LeadNotices(this.coordinator.lead, pod.settings.mode);
  }

  async run(): Promise<void> {
    const { pod, hub, runtime } = this;
    if (pod.settings.maxSize > 1) hub.listen();
    this.uplink.adopt(hub.linkOwnPod());
    await placeInputs(pod, { hub });
    await this.files?.load();
    void this.keeper?.start();
    const steps = (this.steps = new Steps(pod, runtime.hookPoints ?? {}));
    const exports = await steps.prepare();
    const work = await steps.work();
    pod.handle("launch");
    if (pod.life !== "running") return;
    this.coordinator.share(exports);
    this.runner.prepare(exports);
    const launchedAt = now();
    await runtime.lead(work, this);
    if (!pod.hasWorkEnded) return;
    await this.finishWorkers();
    pod.printTime("fluxstart", launchedAt);
    const code = await steps.post(pod.report.exitCode!);
    await steps.shell.close();
    if (code !== 0 && pod.report.exitCode === 0 && !pod.report.reason) throw steps.failureOf("post", code);
  }

  /** Has the workers run their `post` hooks, once. A runtime that carries some of the links calls this while it is up. */
  finishWorkers(): Promise<void> {
    const { pod, hub, coordinator } = this;
    const hasPost = pod.container.has(fileNames.hook(pod.settings.position, "post"));
    // A pod of another cluster may have a hook of its own, and ends only when it has been told.
    const isAwaited = (rank: number): boolean => hasPost || rank >= pod.settings.maxSize;
    return (this.#finishing ??= finishWorkers(pod, hub, [...coordinator.lead.ready.keys()], isAwaited));
  }

  /** Once the work has its result, the runtime's shutdown and the `post` hook may use the pod's whole grace period. */
  async stop(isDone: () => boolean): Promise<void> {
    const { lead } = this.coordinator;
    if (this.pod.hasWorkEnded) return void (await until(isDone));
    this.coordinator.handle({ type: "stop" });
    this.runner.handle({ type: "leave" });
    await until(() => lead.phase.name === "done", this.stopMs);
    this.coordinator.abandon();
    await until(isDone, this.shutdownMs);
  }

  close(): Promise<void> {
    return this.hub.close();
  }

  override notice(): Notice {
    return this.#notices.current(now());
  }

  protected override shellEnvironment(): Record<string, string> {
    return { ...super.shellEnvironment(), ...this.coordinator.launcher?.shellVariables?.() };
  }

  /** What the lead is doing, for the message of a deadline that has passed. */
  describeActivity(): string {
    if (this.pod.life === "hook") return `the ${this.pod.hook} hook was still running`;
    if (this.coordinator.lead.phase.name !== "judging")
      return "the lead was waiting for the other pods to join";
    return this.pod.settings.mode === "interactive" ? "the cluster was up" : "the work was still running";
  }
}

export class WorkerRole extends Role {
  steps: Steps | undefined;
  /** Whether the lead has said that the work has ended. */
  isFinished = false;
  /** A runtime sets this if it has processes that must pass on the last output of tasks that were stopped. */
  isRuntimeBusy: () => boolean = () => false;
  readonly #post: WorkerPost;

  constructor(pod: Pod, runtime: Runtime) {
    super(pod, runtime);
    this.#post = new WorkerPost(pod);
    this.uplink.handle<Order>({
      finish: (_, { link }) => {
        this.isFinished = true;
        if (this.steps!.shell.has("post") || pod.settings.isRemote) void this.#post.run(this.steps!, link);
        else link.send({ type: "finished", code: 0 });
      },
    });
    this.uplink.watch({ onJoin: () => (this.isFinished = false) });
  }

  /**
   * A worker that is done must not exit with 0. Its index would be complete, and would not come back if the lead were
   * lost just then. So it waits for the Job to remove its pod.
   */
  async run(): Promise<void> {
    const { pod, uplink } = this;
    await Promise.race([
      this.#serve(),
      ...(pod.settings.isRemote ? [] : [uplink.dialForever(), this.#awaitLaterLead()]),
    ]);
  }

  /** Runs the `post` hook, and makes this pod's end a success. */
  async complete(): Promise<void> {
    await this.#post.run(this.steps!);
    this.pod.addToReport({ exitCode: 0 });
  }

  async stop(): Promise<void> {
    const { pod, runner } = this;
    runner.handle({ type: "leave" });
    if (pod.hasWorkEnded) return void (await until(() => pod.life === "finished"));
    await poll(() => runner.member.isIdle && !this.isRuntimeBusy(), 20, this.stopMs);
  }

  close(): Promise<void> {
    this.runner.meter.send();
    return this.uplink.close();
  }

  async #serve(): Promise<void> {
    const { pod, runtime, uplink } = this;
    await placeInputs(pod, { uplink });
    await this.files?.load();
    this.steps = new Steps(pod, runtime.hookPoints ?? {}, this.#post.output);
    const exports = await this.steps.prepare();
    pod.handle("launch");
    await until(() => pod.life === "running");
    this.runner.prepare(exports);
    if (runtime.serve) return runtime.serve(this);
    await until(() => uplink.lead);
    pod.isReady = true;
    await until(() => false);
  }

  /** A worker whose `post` hook has run can serve no later lead. */
  async #awaitLaterLead(): Promise<never> {
    await until(() => this.pod.life === "finished" && !this.isFinished);
    throw new PodLoss("a new lead runs the work again, after this pod has run its post hook");
  }
}
