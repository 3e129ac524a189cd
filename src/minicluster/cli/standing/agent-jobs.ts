import { PassThrough } from "node:stream";
import { backoffMs, pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import { isTransient } from "../../../kube/errors.ts";
import { exec } from "../../../kube/exec.ts";
import type { Pod } from "../../../kube/objects.ts";
import { encodeFrame } from "../../../protocol/frames.ts";
import type { ListedStep, ListStepsAnswer, ListStepsRequest } from "../../../protocol/job-steps.ts";
import type { JobResult, StandingAnswer, StandingJob, StandingRequest } from "../../../protocol/standing.ts";
import { InputError } from "../../../terminal/errors.ts";
import { fromPodText, toPodText } from "../../../transfer/raw-names.ts";
import type { StoredMiniCluster } from "../../api/minicluster.ts";
import { LineFilter } from "../line-filter.ts";
import { agentCommand, bridgeReader, mayBeRunning } from "../pod-agent.ts";
import type { JobQueue, ListedJob, ReadOptions } from "./job-queue.ts";

type Answer = StandingAnswer | ListStepsAnswer;
type LastAnswer = Extract<Answer, { type: "done" | "steps" }>;

/** The agent holds text as bytes. */
function inPodText(job: StandingJob): StandingJob {
  return JSON.parse(toPodText(JSON.stringify(job))) as StandingJob;
}

/** The row for a step of a script, or for a job of a standing cluster. */
export function listedJobOf({
  id = "",
  name,
  state,
  tasks,
  pods,
  seconds,
  exitCode,
  note,
}: ListedStep): ListedJob {
  const ending = exitCode === undefined ? "Stopped" : exitCode === 0 ? "Succeeded" : "Failed";
  const words = { waiting: "Waiting", running: "Running", ended: ending };
  const result = note ?? (exitCode === undefined ? "" : `exit code ${exitCode}`);
  return {
    id,
    name: fromPodText(name),
    state: words[state],
    tasks: `${tasks}`,
    pods: `${pods}`,
    seconds,
    result,
  };
}

/** The job steps of a cluster that has no Flux, as its lead's agent runs them. */
export class AgentJobs implements JobQueue {
  readonly needsInputEverywhere = false;

  constructor(
    readonly client: Client,
    readonly cluster: StoredMiniCluster,
    private readonly lead: Pod,
  ) {}

  async submit(
    job: StandingJob,
    onId: (id: string) => void,
    read?: ReadOptions,
  ): Promise<JobResult | undefined> {
    const request: StandingRequest = { type: "start-job", job: inPodText(job), follow: !!read };
    if (read) return this.#read(request, read, onId);
    await this.#askOnce(request, undefined, (answer) => answer.type === "accepted" && onId(answer.id));
    return undefined;
  }

  read(id: string, options: ReadOptions): Promise<unknown> {
    return this.#read({ type: "read-job", id, offset: 0, follow: !!options.follow }, options);
  }

  async cancel(id: string): Promise<void> {
    await this.#askOnce({ type: "cancel-job", id });
  }

  async list(signal?: AbortSignal): Promise<ListedJob[]> {
    const answer = await this.#askOnce({ type: "list-steps" }, signal);
    return answer.type === "steps" ? answer.steps.map(listedJobOf) : [];
  }

  async hasActiveJobs(): Promise<boolean> {
    return (await this.list()).some(({ state }) => state === "Waiting" || state === "Running");
  }

  /** If the connection is cut, this goes on from the same output. A job whose id never came is not sent again, since it may be running. */
  async #read(
    first: StandingRequest,
    options: ReadOptions,
    onId?: (id: string) => void,
  ): Promise<JobResult | undefined> {
    const { printer, signal, isMerged, follow = false } = options;
    const filter = new LineFilter(options, (stream, bytes) => printer.write(stream, bytes));
    let next = first.type === "read-job" ? first : undefined;
    const take = (answer: Answer): void => {
      if (answer.type === "accepted")
        onId?.((next = { type: "read-job", id: answer.id, offset: 0, follow }).id);
      if (answer.type === "waiting")
        printer.notice("the job waits for CPUs that other jobs hold, or for a pod");
      if (answer.type !== "output") return;
      filter.add(isMerged ? 1 : answer.stream, Buffer.from(answer.bytes), answer.task);
      next!.offset = answer.offset;
    };
    for (let tries = 1; !signal.aborted; tries++) {
      const last = await this.#ask(next ?? first, signal, take).catch((error: unknown) => {
        if (!isTransient(error)) throw error;
      });
      if (last?.type === "done")
        return last.result && { ...last.result, message: fromPodText(last.result.message) };
      if (!next) throw new Error("the lead did not answer, so it is not known whether the job was submitted");
      await pause(backoffMs(tries, 200, 5000), signal);
      if (!signal.aborted && !(await mayBeRunning(this.client, this.lead)))
        throw new Error(`the lead has gone, so it is not known how job ${next.id} ended`);
    }
    return undefined;
  }

  async #askOnce(
    request: StandingRequest | ListStepsRequest,
    signal?: AbortSignal,
    take?: (answer: Answer) => unknown,
  ): Promise<LastAnswer> {
    const last = await this.#ask(request, signal, take);
    if (!last) throw new Error("the lead did not answer");
    return last;
  }

  /** Resolves with the last answer, unless the connection was cut before it. */
  async #ask(
    request: StandingRequest | ListStepsRequest,
    signal: AbortSignal | undefined,
    take?: (answer: Answer) => unknown,
  ): Promise<LastAnswer | undefined> {
    const [stdin, parse] = [new PassThrough(), bridgeReader<Answer>()];
    let last: Answer | undefined;
    const onStdout = (data: Buffer): void => {
      for (const answer of parse(data)) {
        take?.(answer);
        if (answer.type === "done" || answer.type === "steps" || answer.type === "refused") last = answer;
      }
      if (last) stdin.end();
    };
    stdin.write(encodeFrame(request));
    const streams = { stdin, onStdout, onStderr: (): void => undefined };
    await exec(this.client, this.lead, {
      ...agentCommand(this.lead, "bridge"),
      ...streams,
      signal,
      pingMs: 10_000,
    });
    if (last?.type === "refused") throw new InputError(fromPodText(last.message));
    return last as LastAnswer | undefined;
  }
}
