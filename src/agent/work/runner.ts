import type { ProcessState } from "../../protocol/control.ts";
import type { AttemptEvent, AttemptSetup, Exports, Order, Step, Variables } from "../../protocol/link.ts";
import { localize, mergeExports, type PodEnvironment } from "../decide/environment.ts";
import { isJudged } from "../decide/evidence.ts";
import { Member, type MemberAction, type MemberEvent, type NewProcess } from "../decide/member.ts";
import { writeHostsFile } from "../hosts/hosts-file.ts";
import { LoginInputs } from "../hosts/login-input.ts";
import type { Uplink } from "../link/uplink.ts";
import { awaitLastOutput } from "../output/relay.ts";
import type { Pod } from "../pod.ts";
import type { ProcessRules } from "../runtime.ts";
import { Feeder } from "../stdin/feeder.ts";
import { makeFolders, resolvePath, typeAt, writeAll, writeFile } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { every, now, sleep, until } from "../system/loop.ts";
import { Child, devNull, pipeFromChild, StartError, sendSignal } from "../system/processes.ts";
import { Meter } from "../usage/meter.ts";
import { BlockedTasks } from "./blocked.ts";
import { numberVariables } from "./task-numbers.ts";
import { TaskOutput } from "./task-output.ts";
import { Leftovers, Signaller, type Tracked } from "./tracked.ts";

/** The attempt that a pod takes part in. */
export interface CurrentAttempt {
  setup: AttemptSetup;
  output: TaskOutput;
  leftovers: Leftovers;
}

interface EndDetails {
  peakBytes?: number;
  isOwn?: boolean;
}

/** Runs this pod's share of the work. It carries out what `Member` decides, and tells that what the processes do. */
export class Runner {
  readonly member: Member;
  readonly feeder: Feeder;
  readonly meter: Meter;
  readonly processes = new Map<number, Tracked>();
  attempt: CurrentAttempt | undefined;
  /** This pod's variables and folder, merged with the lead's. It is set once both have run their hooks. */
  environment: PodEnvironment | undefined;
  /** A runtime may set these, to learn of a change of `member` or of `environment`, and of a guest that waits in MPI_Init. */
  onChange: () => void = () => undefined;
  onBlockedGuest: (guest: Tracked) => void = () => undefined;
  /** A runtime may set this, to tell the lead something before the lead hears that a process has ended. */
  beforeEnd: () => void = () => undefined;
  /** Is called before any process is signalled or killed. */
  beforeStop: () => void = () => undefined;
  /** Is called when a process has ended. */
  onEnd: (process: Tracked) => void = () => undefined;

  readonly #signaller: Signaller;
  readonly #loginInputs: LoginInputs;
  readonly #blocked = new BlockedTasks();
  readonly #exports: { own?: Exports; lead?: Exports } = {};
  #lastId = 0;
  #isWatchingStops = false;

  constructor(
    readonly pod: Pod,
    private readonly uplink: Uplink,
    readonly rules: ProcessRules,
  ) {
    this.member = new Member(pod.settings.graceSeconds);
    this.feeder = new Feeder(this, uplink);
    this.#loginInputs = new LoginInputs(uplink);
    this.meter = new Meter(pod, uplink);
    this.#signaller = new Signaller(pod.settings.stopSignal, rules.spared);
    const obey = (order: Order): void => this.handle({ type: "order", order });
    uplink.handle<Order>({
      exports: ({ exports }) => this.#takeExports({ lead: exports }),
      ...{ attempt: obey, step: obey, stop: obey, kill: obey },
      ...{ "kill-leftovers": obey, clear: obey, "stop-job": obey },
    });
    uplink.watch({ onJoin: () => this.handle({ type: "linked" }), onLeave: () => this.#unlink() });
    every(2000, () => this.#findBlocked());
  }

  /** Says that the pod's hooks have run. */
  prepare(exports: Exports): void {
    this.#takeExports({ own: exports });
    this.handle({ type: "prepared" });
  }

  handle(event: MemberEvent): void {
    const actions = this.member.handle(event, now());
    const processesOf = (type: MemberAction["type"]): Tracked[] =>
      actions.flatMap((action) =>
        action.type === type && "id" in action ? (this.processes.get(action.id) ?? []) : [],
      );
    // The lead must hear that this pod is leaving before its tasks' ends make other tasks fail.
    for (const action of actions) if (action.type === "send") this.uplink.lead?.link.send(action.message);
    this.onChange();
    if (actions.some(({ type }) => type === "signal" || type === "kill")) this.beforeStop();
    if (actions.some(({ type }) => type === "signal")) this.#signaller.signal(processesOf("signal"));
    if (actions.some(({ type }) => type === "kill")) this.#signaller.kill(processesOf("kill"));
    for (const process of processesOf("forget")) this.#forget(process);
    for (const action of actions) {
      if (action.type === "begin") this.#begin(action.setup);
      else if (action.type === "start") this.#start(action.step);
      else if (action.type === "sweep") void this.#sweep();
    }
    if (this.member.isStoppingAny && !this.#isWatchingStops) void this.#watchStops();
  }

  tell(event: AttemptEvent): void {
    this.handle({ type: "tell", event });
  }

  /** Tells a launcher script that its runtime is going, as a terminal that is closed would. */
  hangUpScripts(): void {
    for (const { kind, pid, code } of this.processes.values())
      if (kind === "script" && code === undefined) sendSignal(-pid, "SIGHUP");
  }

  newId(): number {
    return ++this.#lastId;
  }

  /** Follows a process that has started, until `end` is called for it and its output has been sent. */
  track(process: Omit<Tracked, "startedAt">): Tracked {
    const tracked = { ...process, startedAt: now() };
    this.processes.set(tracked.id, tracked);
    this.meter.noteStart(process.kind);
    this.handle({ type: "started", ...process });
    return tracked;
  }

  /**
   * Takes a process's exit code. It returns whether the kernel has killed something in the pod for lack of memory, which is
   * not asked for an end that is known not to be the process's own.
   */
  end(process: Tracked, code: number, { peakBytes, isOwn = true }: EndDetails = {}): boolean {
    if (process.code !== undefined) return false;
    this.beforeEnd();
    process.code = code;
    this.meter.noteEnd(process.kind, peakBytes);
    const kills =
      code !== 0 && isOwn && process.kind !== "launcher" && process.kind !== "daemon"
        ? this.pod.cgroup.countMemoryKills()
        : 0;
    const isOutOfMemory = kills > this.pod.explainedMemoryKills;
    if (isOutOfMemory) this.pod.explainedMemoryKills = kills;
    // What it printed last comes before the news of its end, which may make other pods print.
    for (const relay of process.relays) relay.catchUpWhileRoom();
    this.onEnd(process);
    this.handle({ type: "ended", id: process.id, code, isOutOfMemory });
    if (process.kind !== "guest") void this.#close(process);
    return isOutOfMemory;
  }

  /**
   * What a process of the attempt starts with. `base` is an environment that has come from the lead, if there is one.
   * If the working directory is missing here, this refuses the attempt and returns nothing.
   */
  stateFor(
    base: Variables | undefined,
    variables: Variables,
    folder = this.environment!.folder,
  ): ProcessState | undefined {
    const { setup } = this.attempt!;
    const { differences, variables: own } = this.environment!;
    if (typeAt(folder) !== "folder") {
      this.tell({
        type: "refused",
        message: `the working directory ${folder} does not exist in pod ${this.pod.introduction.pod}`,
      });
      return undefined;
    }
    const inherited = base ? localize(base, differences) : own;
    const defaults = Object.entries(setup.defaults).filter(([name]) => !inherited[name]);
    const environment = {
      ...inherited,
      ...Object.fromEntries(defaults),
      ...setup.variables,
      ...variables,
      PWD: folder,
    };
    return { ...this.pod.state, environment, folder };
  }

  #takeExports(exports: { own?: Exports; lead?: Exports }): void {
    const { own, lead = this.pod.settings.isRemote ? own : undefined } = Object.assign(
      this.#exports,
      exports,
    );
    this.environment = own && lead && mergeExports(own, lead);
    this.onChange();
  }

  /** In a remote cluster the runtime carries the link, and its work goes on for as long as the runtime does. */
  #unlink(): void {
    this.attempt &&= { ...this.attempt, setup: { ...this.attempt.setup, attempt: 0 } };
    this.handle({ type: "unlinked" });
    if (!this.pod.settings.isRemote) this.handle({ type: "abandon" });
  }

  #begin(setup: AttemptSetup): void {
    const { directory } = this.pod.settings.logging;
    const logFolder =
      directory &&
      `${resolvePath(this.environment!.folder, directory)}/attempt-${setup.variables.MUSTER_ATTEMPT}`;
    this.attempt = {
      setup,
      output: new TaskOutput(this.uplink.lead!.link, logFolder),
      leftovers: new Leftovers(),
    };
    this.pod.explainedMemoryKills = this.pod.cgroup.countMemoryKills();
    this.meter.beginAttempt(setup.attempt);
    for (const [name, text] of Object.entries(setup.files ?? {}))
      writeFile(`${this.pod.stateFolder}/${name}`, text);
    if (setup.addresses) writeHostsFile(this.pod, setup.addresses);
  }

  #start({ kind, args, processes, environment, surroundings, caller, holdsTasks, isLogin }: Step): void {
    this.meter.beforeStart(kind);
    if (surroundings) orNothing(() => makeFolders(surroundings.folder));
    for (const { numbers, variables } of processes) {
      const state = this.stateFor(
        environment,
        { ...(numbers && numberVariables(numbers)), ...variables },
        surroundings?.folder,
      );
      if (state)
        this.#spawn({ id: this.newId(), kind, numbers, caller, holdsTasks, isLogin }, args, {
          ...state,
          ...surroundings,
        });
    }
  }

  /** A program that cannot be started fails as it would under a shell. */
  #spawn(process: NewProcess, args: string[], state: ProcessState): void {
    const pipes = [pipeFromChild(), pipeFromChild()] as const;
    const relays = this.attempt!.output.relay(process, [pipes[0][0], pipes[1][0]]);
    const input = process.isLogin ? this.#loginInputs.open(process.caller!) : this.feeder.open(process);
    try {
      const child = new Child({ args, state, descriptors: [input ?? devNull(), pipes[0][1], pipes[1][1]] });
      const tracked = this.track({ ...process, pid: child.pid, relays });
      void child.ended.then((code) => this.end(tracked, code, { peakBytes: child.peakBytes }));
    } catch (error) {
      if (!(error instanceof StartError)) throw error;
      writeAll(pipes[1][1], `muster: ${error.message}\n`);
      this.end(this.track({ ...process, pid: -1, relays }), error.code);
    } finally {
      for (const [, writeEnd] of pipes) host.close(writeEnd);
      if (input !== undefined) host.close(input);
    }
  }

  async #close(process: Tracked): Promise<void> {
    if (process.isLogin) this.#loginInputs.close(process.caller!);
    if (isJudged(process) || process.isLogin) await awaitLastOutput(process.relays);
    else for (const relay of process.relays) relay.flush();
    this.handle({ type: "closed", id: process.id });
  }

  #forget(process: Tracked): void {
    this.processes.delete(process.id);
    this.#signaller.forget(process);
  }

  async #watchStops(): Promise<void> {
    this.#isWatchingStops = true;
    for (let pause = 5; this.member.isStoppingAny; pause = Math.min(100, 2 * pause)) {
      await sleep(pause);
      for (const process of this.#signaller.takeVanished()) {
        this.handle({ type: "vanished", id: process.id });
        if (process.isEndingLost) void this.#close(process);
      }
      this.handle({ type: "tick" });
    }
    this.#isWatchingStops = false;
  }

  async #sweep(): Promise<void> {
    const processes = [...this.processes.values()].filter(({ kind }) => kind !== "guest");
    this.attempt?.leftovers.kill();
    for (const { release } of processes) release?.();
    await until(() => processes.every(({ code, holder }) => code !== undefined || holder), 5000);
    for (const { relays } of processes) for (const relay of relays) relay.close();
    this.handle({ type: "swept" });
  }

  #findBlocked(): void {
    if (this.processes.size === 0 || this.pod.settings.mode === "interactive") return;
    for (const process of this.#blocked.find([...this.processes.values()])) {
      if (process.kind === "guest") this.onBlockedGuest(process);
      else this.tell({ type: "blocked", id: process.id });
    }
  }
}
