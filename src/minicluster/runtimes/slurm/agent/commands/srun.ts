import { askAgent } from "../../../../../agent/control-socket.ts";
import { worseEnding } from "../../../../../agent/decide/step-history.ts";
import { lastNameOf, openNamed, readText, writeAll } from "../../../../../agent/system/files.ts";
import { errno, host, isSystemError, orNothing } from "../../../../../agent/system/host.ts";
import { after, now } from "../../../../../agent/system/loop.ts";
import { onSignal, ownState } from "../../../../../agent/system/processes.ts";
import { type Connection, Stream, widePipeBytes } from "../../../../../agent/system/stream.ts";
import type {
  RunStepRequest,
  StepCommand,
  StepDemand,
  StepNews,
  StepStop,
  TaskEnding,
} from "../../../../../protocol/job-steps.ts";
import { expandHosts } from "../../../../../protocol/slurm/hostlist.ts";
import { UsageError } from "../../../../../protocol/slurm/options.ts";
import { parseCount } from "../../../../../protocol/slurm/values.ts";
import { expandFileName } from "../file-names.ts";
import { programsOf } from "./multi-prog.ts";
import { badNodes, cannotCreate, demandOf } from "./srun-demand.ts";
import { asInSlurm, describeFailures, nameTasks } from "./srun-endings.ts";
import { launchOf, type PlacedStep, sharedInputOf, warnOfOwnFolders, writersOf } from "./srun-launch.ts";
import { effectiveNames, SrunOptions, StepError } from "./srun-options.ts";
import { StepOutput } from "./srun-output.ts";

const forwardedSignals = ["SIGUSR1", "SIGUSR2", "SIGALRM", "SIGURG", "SIGXCPU"];
/** The tasks of a node that fail within this time are named in one line. */
const groupMs = 200;

const refusals = {
  pods: badNodes,
  cpus: "More processors requested than permitted",
  gpus: "Invalid generic resource (gres) specification",
  job: "Job/step already completing or completed",
};

function say(message: string): void {
  orNothing(() => writeAll(2, `srun: ${message}\n`));
}

function readFile(path: string): string {
  const text = readText(path);
  if (text === undefined) throw new StepError(`cannot read ${path}`);
  return text;
}

/** Asks the lead's agent for one step, and stands for that step in the script: its streams, its signals and its exit code. */
class Srun {
  readonly #own = ownState();
  readonly #hosts: string[];
  readonly #demand: StepDemand;
  readonly #programs: string[][] | undefined;
  #agent!: Connection<StepNews, StepCommand>;
  #placed: { step: PlacedStep; output: StepOutput; input: Stream | undefined } | undefined;
  #worst: TaskEnding | undefined;
  readonly #unreported: TaskEnding[] = [];
  readonly #ended = new Set<number>();
  #stop: StepStop | undefined;
  #hasWaited = false;
  #interruptedAt = 0;

  constructor(private readonly options: SrunOptions) {
    const { SLURM_JOB_NODELIST = "", SLURM_JOB_CPUS_PER_NODE = "" } = options.environment;
    const cpus = Number.parseInt(SLURM_JOB_CPUS_PER_NODE, 10);
    this.#hosts = expandHosts(SLURM_JOB_NODELIST);
    this.#demand = demandOf(options, {
      hosts: this.#hosts,
      cpus,
      readFile,
      warn: (message) => this.#inform(message),
    });
    const [file = "", ...more] = options.command;
    if (options.isOn("multi-prog")) this.#programs = programsOf(readFile(file), this.#demand.tasks, more);
    if (options.isGiven("container-image"))
      this.#inform("the step runs in the job's image, and not in that of --container-image");
  }

  async run(socketPath: string): Promise<number> {
    const { options } = this;
    const name = options.text("job-name") ?? lastNameOf(options.command[0]!);
    const request: RunStepRequest = { type: "run-step", name, demand: this.#demand };
    const agent = await askAgent<StepNews, StepCommand>(socketPath, request);
    if (!agent) throw new StepError("the pod's agent does not answer");
    this.#agent = agent;
    this.#catchSignals();
    for (let news, count = 0; (news = await agent.receive()) || count === 0; count++) {
      if (!news) throw new StepError("steps can be started only in the job's first node");
      if (news.type === "ended") return this.#finish(news.code);
      this.#take(news);
    }
    throw new StepError("the pod's agent has gone, so it is not known how the step ended");
  }

  #inform(message: string): void {
    if (!this.options.isOn("quiet")) say(message);
  }

  get #jobId(): string {
    return this.options.environment.SLURM_JOB_ID ?? "";
  }

  #take(news: Exclude<StepNews, { type: "ended" }>): void {
    switch (news.type) {
      case "refused":
        throw cannotCreate(this.options, refusals[news.lacks]);
      case "waiting":
        return this.#wait();
      case "placed": {
        const hosts = news.layout.pods.map(({ rank }) => this.#hosts[rank]!);
        return this.#launch({ ...news, demand: this.#demand, hosts });
      }
      case "output":
        return this.#placed!.output.write(news.task, news.stream, news.bytes);
      case "input-wanted":
        return void this.#placed!.input!.read(widePipeBytes).then((bytes = new Uint8Array()) =>
          this.#agent.send({ type: "input", bytes }),
        );
      case "task-ended":
        return this.#takeEnding(news.ending);
      case "stopping":
        if (!this.#stop && news.stop.cause !== "cancel")
          say(`error: the step is stopped: ${news.stop.message}`);
        this.#stop ??= news.stop;
    }
  }

  #wait(): void {
    const patience = this.options.read("immediate", (text) => parseCount(text || "0", 0));
    this.#hasWaited = true;
    if (patience !== 0)
      this.#inform(
        `Job ${this.#jobId} step creation temporarily disabled, retrying (Requested nodes are busy)`,
      );
    if (patience === undefined) return;
    after(patience * 1000, () => {
      if (this.#placed) return;
      say(`error: ${cannotCreate(this.options, "Requested nodes are busy").message}`);
      host.exit(1);
    });
  }

  #launch(step: PlacedStep): void {
    const { options } = this;
    const own = this.#own;
    if (this.#hasWaited) this.#inform(`Step created for job ${this.#jobId}`);
    const writers = writersOf(step);
    const file = sharedInputOf(options);
    const isEmpty = orNothing(() => host.readlink("/proc/self/fd/0")) === "/dev/null";
    const ofFile = file && new Stream(openNamed(expandFileName(file, options.environment, writers[0]!), "r"));
    const input = ofFile || (isEmpty ? undefined : orNothing(() => Stream.reopen(0, "r")));
    const launch = launchOf(options, step, { own, programs: this.#programs, hasInput: !!input });
    this.#placed = { step, input, output: new StepOutput(options, writers, launch.state.folder!) };
    const warning = warnOfOwnFolders(step, launch.state.folder!, options);
    if (warning) say(warning);
    this.#agent.send({ type: "launch", launch });
  }

  #takeEnding(given: TaskEnding): void {
    const { options } = this;
    const { ending, line } = asInSlurm(given, (this.#programs?.[given.task] ?? options.command)[0]!);
    if (line) this.#placed!.output.write(ending.task, 2, line);
    this.#worst = worseEnding(this.#worst, ending);
    if (this.#unreported.push(ending) === 1) after(groupMs, () => this.#reportFailures());
    const patience =
      this.#ended.add(ending.task).size === 1 && options.read("wait", (text) => parseCount(text, 0));
    if (patience)
      after(patience * 1000, () =>
        this.#end({ cause: "failure", message: `the first task ended ${patience} s ago` }),
      );
    if (ending.code !== 0 && options.isOn("kill-on-bad-exit"))
      this.#end({ cause: "failure", message: `task ${ending.task} has failed` });
  }

  #reportFailures(): void {
    const { hosts, layout } = this.#placed!.step;
    for (const line of describeFailures(
      this.#unreported.splice(0),
      (task) => hosts[layout.podOfTask[task]!]!,
    ))
      say(line);
  }

  #end(stop: StepStop, kills = false): void {
    if (this.#ended.size === this.#demand.tasks) return;
    this.#stop ??= stop;
    this.#agent.send({ type: "stop", stop, kills });
  }

  #catchSignals(): void {
    for (const signal of forwardedSignals)
      onSignal(signal, () => this.#agent.send({ type: "signal", signal }));
    // The agent says that it has begun to stop the step, unless the signal is its own, with which it stops the whole job.
    const stop: StepStop = { cause: "cancel", message: "srun was told to stop" };
    for (const signal of ["SIGTERM", "SIGHUP", "SIGQUIT"])
      onSignal(signal, () => this.#agent.send({ type: "stop", stop, kills: true }));
    onSignal("SIGINT", () => {
      if (!this.#placed) return host.exit(130);
      if (now() < this.#interruptedAt + 1000) return this.#agent.send({ type: "signal", signal: "SIGINT" });
      this.#interruptedAt = now();
      const running = this.#placed.step.layout.podOfTask.flatMap((_, task) =>
        this.#ended.has(task) ? [] : task,
      );
      say("interrupt (one more within 1 sec to abort)");
      say(`StepId=${this.#jobId}.${this.#placed.step.id} ${nameTasks(running)}: running`);
    });
  }

  /** As in Slurm, tasks that save their state and exit with 0 when the job is stopped leave `srun` with 0. */
  #finish(code: number | undefined): number {
    this.#placed?.output.finish();
    if (this.#placed) this.#reportFailures();
    const isWhole = this.#ended.size === this.#demand.tasks && (this.#stop?.cause ?? "cancel") === "cancel";
    return code ?? (this.#worst?.code || Number(!isWhole));
  }
}

/** Prints what only asks about `srun`, and returns whether the options were of that kind. */
function answerQuestion(options: SrunOptions): boolean {
  const names = effectiveNames.map((name) => `--${name}`).join(" ");
  const answers = [
    (options.isOn("help") || options.isOn("usage")) &&
      `Usage: srun [OPTION...] PROGRAM [ARGUMENT...]\nMuster's srun takes Slurm's options. These have an effect: ${names}`,
    options.isOn("version") && "slurm 22.05 (Muster)",
    options.text("mpi") === "list" && "MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix",
  ];
  const answer = answers.find(Boolean);
  if (answer) writeAll(1, `${answer}\n`);
  return !!answer;
}

/** The agent kills the step if this process ends before it, as when a reader such as `head` has gone. */
export async function srun(args: string[], socketPath: string): Promise<never> {
  try {
    const options = new SrunOptions(args, ownState().environment);
    if (answerQuestion(options)) return host.exit(0);
    if (options.command.length > 0) return host.exit(await new Srun(options).run(socketPath));
    say("fatal: No command given to execute.");
  } catch (error) {
    if (isSystemError(error, errno.EPIPE)) return host.exit(141);
    if (error instanceof UsageError) {
      say(`${error.message}\nTry "srun --help" for more information`);
      return host.exit(255);
    }
    if (!(error instanceof StepError) && !isSystemError(error)) throw error;
    say(`error: ${error.message}`);
  }
  return host.exit(1);
}
