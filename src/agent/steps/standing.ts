import { bytesOf } from "../../protocol/bytes.ts";
import type { Message } from "../../protocol/frames.ts";
import type { StepDemand, StepLaunch, StepLayout, StepNews } from "../../protocol/job-steps.ts";
import type { Variables } from "../../protocol/link.ts";
import { describeExit } from "../../protocol/signals.ts";
import type { JobResult, StandingAnswer, StandingJob, StandingRequest } from "../../protocol/standing.ts";
import type { Capacity } from "../decide/slots.ts";
import type { Pod } from "../pod.ts";
import { removeTree } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { until } from "../system/loop.ts";
import { type Connection, Stream, widePipeBytes } from "../system/stream.ts";
import { JobOutput } from "./job-output.ts";
import type { JobStep } from "./job-step.ts";
import { gpuVariables, taskNumbersOf } from "./layout.ts";
import type { StepScheduler } from "./scheduler.ts";

export interface PlacedJob {
  id: number;
  layout: StepLayout;
  /** The address of the pod of task 0. */
  firstAddress: string;
}

/** What a runtime gives the tasks of a standing cluster's jobs. */
export interface StandingRules {
  hasPmi: boolean;
  /** The variables of each task. */
  variablesOf?(job: PlacedJob): Variables[];
}

interface Job {
  step: JobStep;
  output: JobOutput;
  /** The file that task 0 reads, which only the lead has. */
  input?: Stream;
}

type Reader = Connection<Message, StandingAnswer>;
type RequestOf<Type> = Extract<StandingRequest, { type: Type }>;

const listedJobs = 30;

/** A job that states no CPUs may have more tasks than its pods have CPUs, as any `submit` may. It then has its pods to itself. */
function demandOf({ tasks, pods, cpusPerTask, gpusPerTask }: StandingJob, capacity: Capacity): StepDemand {
  const count = pods || Math.min(capacity.pods, Math.ceil(tasks / capacity.cpus));
  const overcommits = !cpusPerTask && tasks > count * capacity.cpus;
  const holds = overcommits ? "whole" : "exact";
  return { tasks, pods: count, cpusPerTask: cpusPerTask ?? 1, gpusPerTask, holds, overcommits };
}

/** The file's room is freed once it is closed. */
function takeInput({ input }: StandingJob): Stream | undefined {
  if (typeof input !== "object") return undefined;
  const file = orNothing(() => new Stream(host.open(input.path, "r")));
  removeTree(input.path);
  return file;
}

function resultOf({ step, output }: Job): JobResult {
  const { firstFailure, stop, layout, members } = step;
  if (firstFailure) {
    const {
      task,
      code,
      isOutOfMemory,
      how = isOutOfMemory ? "was killed for lack of memory" : describeExit(code),
    } = firstFailure;
    return {
      exitCode: code || 1,
      message: `task ${task} in pod ${members[layout!.podOfTask[task]!]!.pod} ${how}`,
    };
  }
  if (stop) return { exitCode: 1, message: stop.message };
  if (!output.problem) return { exitCode: 0, message: "the work exited with 0" };
  return { exitCode: 1, message: `the work exited with 0, but some output is lost: ${output.problem}` };
}

/** Runs the jobs of `submit --into` as steps, and keeps their output and results until the cluster ends. */
export class StandingJobs {
  /** An id begins with a part of the lead's incarnation, so that none means another job after the lead is replaced. */
  readonly #jobs = new Map<string, Job>();

  constructor(
    private readonly pod: Pod,
    private readonly scheduler: StepScheduler,
    private readonly rules: StandingRules,
  ) {
    const serve = <Type extends StandingRequest["type"]>(
      type: Type,
      service: (request: RequestOf<Type>, reader: Reader) => Promise<StandingAnswer> | StandingAnswer,
    ): void =>
      pod.control.serve<StandingRequest, Message, StandingAnswer>(type, async (request, reader) => {
        const hasLeft = reader.receive();
        reader.send(await service(request as RequestOf<Type>, reader));
        await hasLeft;
      });
    serve("start-job", (request, reader) => this.#start(request, reader));
    serve("read-job", (request, reader) => this.#read(request, reader));
    serve("cancel-job", ({ id }) => this.#cancel(id));
    scheduler.listSteps = () =>
      [...this.#jobs].slice(-listedJobs).map(([id, job]) => {
        const { exitCode, message } = job.step.hasEnded ? resultOf(job) : ({} as Partial<JobResult>);
        return { ...job.step.listed, id, exitCode, note: exitCode ? message : undefined };
      });
  }

  async #start({ job, follow }: RequestOf<"start-job">, reader: Reader): Promise<StandingAnswer> {
    const { pod, scheduler } = this;
    const { capacity } = scheduler.slots;
    await until(() => !scheduler.isClosed || reader.isClosed);
    const [demand, input] = [demandOf(job, capacity), takeInput(job)];
    if (typeof job.input === "object" && !input)
      return { type: "refused", message: "the lead lacks the job's standard input" };
    if (scheduler.lacks(demand)) {
      input?.close();
      const { pods, cpus, gpus } = capacity;
      const message = `the job could never start: the cluster has ${pods} pods, each with ${cpus} CPUs and ${gpus} GPUs`;
      return { type: "refused", message };
    }
    const id = `${pod.introduction.incarnation.slice(0, 3)}-${this.#jobs.size + 1}`;
    const output = new JobOutput(`${pod.settings.paths.shared}/muster-jobs/${id}`);
    const step = scheduler.submit(job.name, demand, (news) => this.#take(news, job, this.#jobs.get(id)!));
    step.label = id;
    this.#jobs.set(id, { step, output, input });
    reader.send({ type: "accepted", id });
    return follow ? this.#read({ type: "read-job", id, offset: 0, follow }, reader) : { type: "done" };
  }

  #take(news: StepNews, job: StandingJob, { step, output, input }: Job): void {
    if (news.type === "placed") step.obey({ type: "launch", launch: this.#launchOf(job, step) });
    if (news.type === "input-wanted") step.obey({ type: "input", bytes: input!.readNow(widePipeBytes)! });
    if (news.type === "ended") input?.close();
    if (news.type === "output") output.add(news);
    if (news.type !== "task-ended" || news.ending.code === 0) return;
    const { task, startError } = news.ending;
    if (startError) output.add({ task, stream: 2, bytes: bytesOf(`muster: ${startError}\n`) });
    step.obey({ type: "stop", stop: { cause: "failure", message: `task ${task} failed` } });
  }

  #launchOf(job: StandingJob, step: JobStep): StepLaunch {
    const { args, script, environment, workingDir, seconds, cpusPerTask, input } = job;
    const { pod, rules } = this;
    const layout = step.layout!;
    const firstAddress = this.scheduler.memberAt(layout.pods[0]!.rank)?.address ?? "";
    const ofRuntime = rules.variablesOf?.({ id: step.id, layout, firstAddress });
    const threads = !pod.state.environment.OMP_NUM_THREADS && { OMP_NUM_THREADS: String(cpusPerTask ?? 1) };
    return {
      ...{ args, script, state: { folder: workingDir }, variables: { ...threads }, hasPmi: rules.hasPmi },
      keepsLinesWhole: job.tasks > 1,
      timeLimitSeconds: seconds,
      tasks: taskNumbersOf(layout).map(({ task, pod: at, localTask }) => ({
        input: task > 0 ? undefined : typeof input === "object" ? "stream" : input,
        variables: {
          ...gpuVariables(layout.pods[at]!.gpus, localTask),
          ...ofRuntime?.[task],
          ...environment,
        },
      })),
    };
  }

  async #read({ id, offset, follow }: RequestOf<"read-job">, reader: Reader): Promise<StandingAnswer> {
    const job = this.#jobs.get(id);
    if (!job) return this.#unknown(id);
    const { step, output } = job;
    if (!step.layout && !step.hasEnded) reader.send({ type: "waiting" });
    for (let at = offset; !reader.isClosed && !reader.output.isBroken; ) {
      await until(() => !follow || step.hasEnded || output.size > at || reader.isClosed);
      if (at >= output.size) break;
      const piece = output.read(at);
      at = piece.offset;
      reader.send(piece);
      if (reader.output.backlog > 2 ** 18) await reader.output.drained();
    }
    return { type: "done", result: step.hasEnded ? resultOf(job) : undefined };
  }

  #cancel(id: string): StandingAnswer {
    const { step } = this.#jobs.get(id) ?? {};
    if (!step) return this.#unknown(id);
    if (step.hasEnded) return { type: "refused", message: `job ${id} has ended already` };
    step.obey({ type: "stop", stop: { cause: "cancel", message: "it was cancelled" } });
    return { type: "done" };
  }

  #unknown(id: string): StandingAnswer {
    return { type: "refused", message: `${this.pod.settings.name} has no job ${id}` };
  }
}
