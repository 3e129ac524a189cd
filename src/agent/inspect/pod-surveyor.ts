import { isAlive, type PodSurvey, type SurveyOptions, type TaskState } from "../../protocol/tasks/survey.ts";
import type { Uplink } from "../link/uplink.ts";
import { now, sleep } from "../system/loop.ts";
import type { Runner } from "../work/runner.ts";
import type { Tracked } from "../work/tracked.ts";
import { Census, type FoundTask, identityOf } from "./census.ts";
import { Debuggers } from "./debuggers.ts";
import { findPlaces } from "./places.ts";
import { Readings } from "./readings.ts";

/** What the lead and a pod say to each other about a survey. */
export type SurveyOrder = { type: "survey"; id: number } & SurveyOptions;
export type SurveyReply = { type: "surveying"; id: number } | ({ type: "surveyed"; id: number } & PodSurvey);

/** What is kept of a task that has ended. The times in `state` are as they were at `at`. */
interface EndedTask {
  state: TaskState;
  at: number;
}

/** The time over which the processes are read, and the most that is spent on finding the running tasks' places. */
export const readingMs = 500;
export const placesMs = 1500;
const retries = 4;
/** A script may run any number of jobs, so only the tasks of the latest are kept after their end. */
const keptJobs = 8;

function secondsSince(time: number): number {
  return Math.round((now() - time) / 100) / 10;
}

/** Names and lines come from the work, and go to the log and to a status's message. */
function withoutControls(survey: PodSurvey): PodSurvey {
  const clean = (_: string, value: unknown): unknown =>
    typeof value === "string"
      ? value.replace(/[^ -~\x80-\xff](\[[\d;?]*[a-z])?/gi, (_, code) => (code ? "" : " "))
      : value;
  return JSON.parse(JSON.stringify(survey, clean)) as PodSurvey;
}

/** Answers the lead's questions about this pod's tasks. */
export class PodSurveyor {
  /** By job. They belong to the attempt that has this output. */
  readonly #ended = new Map<string | undefined, EndedTask[]>();
  #attempt: unknown;
  /** A process can have only one tracer, so a survey with stacks that is under way serves all who ask for one. */
  #tracing: Promise<PodSurvey> | undefined;

  constructor(
    private readonly runner: Runner,
    uplink: Uplink,
  ) {
    runner.onEnd = (tracked) => this.#keep(tracked);
    uplink.handle<SurveyOrder>({
      survey: ({ id, stackSeconds }, { link }) => {
        link.send<SurveyReply>({ type: "surveying", id });
        const survey =
          stackSeconds === undefined
            ? this.#survey()
            : (this.#tracing ??= this.#survey(stackSeconds).finally(() => (this.#tracing = undefined)));
        // Looking at the work must never fail it. The lead names a pod that does not answer.
        survey.then(
          (result) => link.send<SurveyReply>({ type: "surveyed", id, ...result }),
          (error: Error) => runner.pod.warn(`the tasks could not be surveyed: ${error.message}`),
        );
      },
    });
  }

  get #endedByJob(): Map<string | undefined, EndedTask[]> {
    if (this.#attempt !== this.runner.attempt?.output) this.#ended.clear();
    this.#attempt = this.runner.attempt?.output;
    return this.#ended;
  }

  #keep(tracked: Tracked): void {
    if (tracked.kind === "launcher" || tracked.kind === "daemon") return;
    const state = {
      ...this.#describe({ ...identityOf(tracked), pids: [], tracked }),
      exitCode: tracked.code,
    };
    const jobs = this.#endedByJob;
    const ended = jobs.get(state.job) ?? [];
    ended.push({ state, at: now() });
    jobs.delete(state.job);
    jobs.set(state.job, ended);
    if (jobs.size > keptJobs) jobs.delete(jobs.keys().next().value);
  }

  #describe({ task, job, tracked }: FoundTask): TaskState {
    const { pod, rank } = this.runner.pod.introduction;
    const tallies = (tracked?.relays ?? []).map(({ tally }) => tally).sort((a, b) => b.at - a.at);
    const [latest] = tallies;
    return {
      ...{ task, job, pod, rank, state: "ended" },
      lines: latest && tallies.reduce((sum, { lines }) => sum + lines, 0),
      ...(!!latest?.at && { silentSeconds: secondsSince(latest.at), lastLine: latest.lastLine }),
    };
  }

  async #readLiving(): Promise<TaskState[]> {
    const { runner } = this;
    const begin = (pids: number[]): Readings => new Readings(pids, runner.pod.container.machine);
    const readings = new Map(new Census(runner).findTasks().map(({ pids }) => [pids[0], begin(pids)]));
    if (readings.size === 0) return [];
    for (let retry = 0; retry < retries; retry++) {
      await sleep(readingMs / retries);
      for (const each of readings.values()) each.retry();
    }
    // A task that has just gone, and whose end is yet to be told, shows as ended with no exit code.
    return new Census(runner).findTasks().map((found) => ({
      ...this.#describe(found),
      ...(readings.get(found.pids[0]) ?? begin([])).conclude(found.pids),
    }));
  }

  async #survey(stackSeconds?: number): Promise<PodSurvey> {
    const began = now();
    const living = await this.#readLiving();
    const ended = [...this.#endedByJob.values()].flat().map(({ state, at }) => ({
      ...state,
      endedSecondsAgo: secondsSince(at),
      silentSeconds:
        state.silentSeconds === undefined ? undefined : secondsSince(at - 1000 * state.silentSeconds),
    }));
    const whyNoStack =
      stackSeconds === undefined ? undefined : await this.#trace(living.filter(isAlive), began, stackSeconds);
    return withoutControls({ tasks: [...living, ...ended], whyNoStack });
  }

  /** Tasks that are being stopped are not paused, since they need their time to save their state. */
  async #trace(tasks: TaskState[], began: number, seconds: number): Promise<string | undefined> {
    const { member, pod, environment } = this.runner;
    const isOver = (): boolean => !member.acceptsTasks;
    const placesEndAt = began + readingMs + placesMs;
    await findPlaces(tasks, isOver, placesEndAt);
    if (seconds === 0) return undefined;
    const state = { ...pod.state, environment: environment?.variables ?? pod.state.environment };
    const debuggers = new Debuggers(state, isOver, Math.min(now(), placesEndAt) + 1000 * seconds);
    await debuggers.takeStacks(tasks);
    return debuggers.problem;
  }
}
