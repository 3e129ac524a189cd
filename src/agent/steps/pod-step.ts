import type { ProcessState } from "../../protocol/control.ts";
import type { TaskEnding } from "../../protocol/job-steps.ts";
import type { StreamNumber } from "../../protocol/output.ts";
import { localize } from "../decide/environment.ts";
import type { Link } from "../link/link.ts";
import type { Uplink } from "../link/uplink.ts";
import { awaitLastOutput, Relay } from "../output/relay.ts";
import { PmiServer, type World, type WorldPeers } from "../pmi/server.ts";
import { makeFolders, openNamed, removeTree, resolvePath, writeFile } from "../system/files.ts";
import { host, isSystemError, orNothing } from "../system/host.ts";
import { until } from "../system/loop.ts";
import { killTrees } from "../system/process-table.ts";
import { Child, devNull, pipeFromChild, pipeToChild, StartError, sendSignal } from "../system/processes.ts";
import { type Stream, widePipeBytes } from "../system/stream.ts";
import type { Runner } from "../work/runner.ts";
import { numberVariables } from "../work/task-numbers.ts";
import { jobNameOf, type StepMessage, type StepOrder, type StepStart } from "./messages.ts";

type Task = StepStart["tasks"][number];

/** How far the slowest reader of the step's input may fall behind. Most MPI programs read it in task 0 alone. */
const longestInputBacklog = 4 * 2 ** 20;
/** How long a filter that the tasks have left running, such as `tee`, has to write what it holds. */
const leftoverMs = 500;

/** One pod's share of a job step. Its tasks are guests of the runner, which stops them when the job must stop. */
class PodStep {
  readonly #children = new Map<number, Child>();
  readonly #relays: Relay[] = [];
  readonly #inputs: Stream[] = [];
  readonly #gathers: ((parts: Uint8Array[]) => void)[] = [];
  readonly #temporaryFiles: string[] = [];

  constructor(
    private readonly runner: Runner,
    private readonly link: Link,
    private readonly start: StepStart,
  ) {}

  async run(pmi: () => PmiServer): Promise<void> {
    const { runner, start } = this;
    const world = start.world && pmi().open(start.world, this.#peers());
    const state = this.#commonState();
    await Promise.all(start.tasks.map((task) => this.#runTask(task, state, world)));
    // What a stopped task has started may still be saving its state.
    await until(() => ![...this.#children.keys()].some((id) => runner.processes.has(id)));
    await until(() => this.#relays.every(({ isClosed }) => isClosed), leftoverMs);
    for (const { pid } of this.#children.values()) sendSignal(-pid, "SIGKILL");
    await awaitLastOutput(this.#relays);
    for (const stream of [...this.#relays, ...this.#inputs]) stream.close();
    for (const path of this.#temporaryFiles) removeTree(path);
    world?.close();
    this.#send({ type: "step-done", step: start.step });
  }

  obey(order: Exclude<StepOrder, StepStart>): void {
    if (order.type === "step-input") return void this.#feed(order.bytes);
    if (order.type === "step-gathered") {
      let end = 0;
      return this.#gathers.shift()?.(order.sizes.map((size) => order.bytes.subarray(end, (end += size))));
    }
    const pids = [...this.#children.values()].flatMap(({ pid, isRunning }) => (isRunning ? pid : []));
    if (order.signal === "SIGKILL") killTrees(pids);
    for (const pid of pids) sendSignal(-pid, order.signal);
  }

  #send(message: StepMessage): void {
    this.link.send(message);
  }

  #peers(): WorldPeers {
    const { step } = this.start;
    return {
      allGather: (bytes) => {
        this.#send({ type: "step-gather", step, bytes });
        return new Promise((resolve) => this.#gathers.push(resolve));
      },
      onInit: (task) => this.#send({ type: "step-mpi", step, task, call: "init" }),
      onFinalize: (task) => this.#send({ type: "step-mpi", step, task, call: "finalize" }),
      onAbort: (task, code) => this.#send({ type: "step-mpi", step, task, call: "abort", code }),
    };
  }

  /** A caller may have entered a folder that it made outside the working directory, which other pods then lack. */
  #commonState(): ProcessState {
    const { state, variables } = this.start.program;
    const { differences, variables: own, folder: ownFolder } = this.runner.environment!;
    const folder = state.folder ? resolvePath(ownFolder, state.folder) : ownFolder;
    orNothing(() => makeFolders(folder));
    const inherited = state.environment ? localize(state.environment, differences) : own;
    const environment = { ...this.runner.attempt?.setup.variables, ...inherited, ...variables, PWD: folder };
    return { ...this.runner.pod.state, ...state, environment, folder };
  }

  #argsOf(task: Task): string[] {
    const { program, step } = this.start;
    if (program.script === undefined) return task.args ?? program.args;
    const path = `${this.runner.pod.stateFolder}/${jobNameOf(step)}`;
    if (!this.#temporaryFiles.includes(path)) writeFile(path, program.script, 0o755);
    this.#temporaryFiles.push(path);
    return [path, ...program.args];
  }

  /** The descriptor that a task reads, which the caller closes. */
  #openInput({ input }: Task, { folder }: ProcessState): number | undefined {
    if (input === "unreadable") return host.open("/dev/null", "w");
    if (input !== "stream") return input && openNamed(resolvePath(folder, input.path), "r");
    const [pipe, readEnd] = pipeToChild();
    this.#inputs.push(pipe);
    return readEnd;
  }

  #relay({ numbers: { task } }: Task, pipe: Stream, stream: StreamNumber): Relay {
    const { link } = this;
    const { step, outputStream, program } = this.start;
    const write = (bytes: Uint8Array): void =>
      link.sendOn(outputStream, { type: "step-output", step, outputStream, task, stream, bytes });
    const options = { ...program, readSize: Math.min(widePipeBytes, link.window >> 1) };
    const relay = new Relay(pipe, { hasRoom: () => link.hasRoom(outputStream), write }, options);
    this.#relays.push(relay);
    return relay;
  }

  async #runTask(task: Task, common: ProcessState, world: World | undefined): Promise<void> {
    const { start } = this;
    const { numbers } = task;
    const environment = {
      ...common.environment,
      ...numberVariables(numbers),
      ...world?.variablesOf(numbers.task),
      ...task.variables,
    };
    const ending = await this.#spawn(task, { ...common, environment }).catch((error: unknown) => {
      if (!(error instanceof StartError) && !isSystemError(error)) throw error;
      return { code: error instanceof StartError ? error.code : 1, startError: error.message };
    });
    this.#send({ type: "step-task-ended", step: start.step, ending: { task: numbers.task, ...ending } });
  }

  async #spawn(task: Task, state: ProcessState): Promise<Omit<TaskEnding, "task">> {
    const { runner } = this;
    const given: (number | undefined)[] = [];
    let child: Child;
    let relays: Relay[];
    try {
      given.push(this.#openInput(task, state));
      relays = ([1, 2] as const).map((stream) => {
        const [pipe, writeEnd] = pipeFromChild();
        given.push(writeEnd);
        return this.#relay(task, pipe, stream);
      });
      child = new Child({
        args: this.#argsOf(task),
        pidVariable: this.start.program.pidVariable,
        state,
        descriptors: given.map((each) => each ?? devNull()),
      });
    } finally {
      for (const descriptor of given) if (descriptor !== undefined) host.close(descriptor);
    }
    const id = runner.newId();
    this.#children.set(id, child);
    const tracked = runner.track({
      id,
      kind: "guest",
      job: jobNameOf(this.start.step),
      guest: { task: task.numbers.task, job: this.start.label },
      pid: child.pid,
      relays,
    });
    const code = await child.ended;
    return {
      code,
      isOutOfMemory: runner.end(tracked, code, { peakBytes: child.peakBytes }),
      isSignal: child.wasSignalled,
    };
  }

  async #feed(bytes: Uint8Array): Promise<void> {
    if (bytes.length === 0) {
      for (const pipe of this.#inputs) void pipe.drained().then(() => pipe.close());
      return;
    }
    for (const pipe of this.#inputs) pipe.write(bytes);
    await until(() => this.#inputs.every(({ backlog }) => backlog < longestInputBacklog));
    this.#send({ type: "step-fed", step: this.start.step });
  }
}

/** Lets the lead start job steps in this pod. */
export function serveSteps(runner: Runner, uplink: Uplink): void {
  const steps = new Map<number, PodStep>();
  let pmi: PmiServer | undefined;
  const pmiServer = (): PmiServer => (pmi ??= new PmiServer(`${runner.pod.stateFolder}/pmi`));
  const obey = (order: Exclude<StepOrder, StepStart>): void => steps.get(order.step)?.obey(order);
  uplink.handle<StepOrder>({
    "step-start": (start, { link }) => {
      const step = new PodStep(runner, link, start);
      steps.set(start.step, step);
      void step.run(pmiServer).then(() => steps.get(start.step) === step && steps.delete(start.step));
    },
    ...{ "step-signal": obey, "step-input": obey, "step-gathered": obey },
  });
}
