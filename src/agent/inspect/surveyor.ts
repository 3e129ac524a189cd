import { summarize } from "../../protocol/tasks/differences.ts";
import { describeSilence, describeStacks } from "../../protocol/tasks/stacks.ts";
import {
  currentTasks,
  isAlive,
  type PodSurvey,
  type Survey,
  type SurveyOptions,
  type TaskPlace,
  type TaskQuestion,
  type TaskReply,
  type TaskState,
} from "../../protocol/tasks/survey.ts";
import { isJudged } from "../decide/evidence.ts";
import type { MemberPeer } from "../link/hub.ts";
import type { Pod } from "../pod.ts";
import { until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import type { Coordinator } from "../work/coordinator.ts";
import { placesMs, readingMs, type SurveyOrder, type SurveyReply } from "./pod-surveyor.ts";

type Caller = Connection<TaskQuestion, TaskReply>;

/** How long a pod may take to answer, beyond the time that the survey itself takes. */
const patienceMs = 3000;
/** How much longer the CLI waits for a pod that has begun. One whose many tasks crowd its CPUs is slow to read them. */
const busyPatienceMs = 30_000;
/** A stall has lasted long already, so debuggers may delay its end a little. They may not delay a time limit. */
const stallStackSeconds = 4;
const tasksPerPart = 200;
/** Only the end of the log is saved, and the work's own last lines must fit there too. */
const loggedGroups = 6;
const loggedFrames = 10;

/** Surveys every pod's tasks from the lead: for the CLI, and for the log before the work is stopped. */
export class Surveyor {
  /** For each survey that is under way, the pods that have begun it and the answers. */
  readonly #open = new Map<number, { begun: Set<MemberPeer>; answers: Map<MemberPeer, PodSurvey> }>();
  #lastId = 0;
  /** The survey that was taken before the work was stopped. */
  #saved: Survey | undefined;
  /** By number, the tasks of the last survey that found any alive. No other trace is left of those that a script has launched. */
  #lastSeen: TaskPlace[][] = [];

  constructor(
    private readonly pod: Pod,
    private readonly coordinator: Coordinator,
  ) {
    coordinator.hub.handle<SurveyReply>({
      surveying: ({ id }, member) => this.#open.get(id)?.begun.add(member),
      surveyed: (reply, member) => this.#open.get(reply.id)?.answers.set(member, reply),
    });
    coordinator.examineStall = () => this.#examineStall();
    for (const type of ["survey", "locate-task"] as const)
      pod.control.serve<TaskQuestion, TaskQuestion, TaskReply>(type, (first, caller) =>
        this.#serve(first, caller),
      );
  }

  /** Writes the tasks' states to the log, before a time limit stops them. */
  async recordTimeLimit(): Promise<void> {
    if (this.coordinator.lead.judge?.phase === "running")
      this.#record(await this.#survey({ stackSeconds: 0 }));
  }

  /** Resolves with what the stall's message should add. */
  async #examineStall(): Promise<string | undefined> {
    const survey = await this.#survey({ stackSeconds: stallStackSeconds });
    this.#record(survey);
    return [describeSilence(survey), summarize(survey)].filter(Boolean).join("; ") || undefined;
  }

  #record(survey: Survey): void {
    if (!survey.tasks.some(isAlive)) return;
    this.#saved = { ...survey, isSaved: true };
    const lines = [
      ...describeStacks(survey.tasks, loggedGroups, loggedFrames).flat(),
      describeSilence(survey),
    ];
    this.pod.say("the tasks, just before they were stopped:");
    for (const line of lines) if (line) this.pod.say(`  ${line}`);
  }

  async #serve(first: TaskQuestion, caller: Caller): Promise<void> {
    for (let question: TaskQuestion | undefined = first; question; question = await caller.receive()) {
      if (question.type === "survey") await this.#sendSurvey(question, caller);
      else caller.send({ type: "located", places: await this.#locate(question.task) });
    }
  }

  async #sendSurvey({ stackSeconds }: SurveyOptions, caller: Caller): Promise<void> {
    const fresh = await this.#survey({ stackSeconds }, busyPatienceMs);
    const wantsSaved = stackSeconds !== undefined && !fresh.tasks.some(isAlive);
    const { tasks, ...rest } = (wantsSaved && this.#saved) || fresh;
    for (let at = 0; at < tasks.length; at += tasksPerPart) {
      caller.send({ type: "survey-part", tasks: tasks.slice(at, at + tasksPerPart) });
      await caller.output.drained();
    }
    caller.send({ type: "survey-end", ...rest });
  }

  async #locate(number: number): Promise<TaskPlace[]> {
    const tasks = (await this.#survey({}, busyPatienceMs)).tasks.filter(({ task }) => task === number);
    const found = tasks.some(isAlive) ? tasks.filter(isAlive) : tasks;
    return found.length > 0 ? found.map(placeOf) : (this.#lastSeen[number] ?? []);
  }

  async #survey(options: SurveyOptions, forBusyPodsMs = 0): Promise<Survey> {
    const [id, begun, answers] = [++this.#lastId, new Set<MemberPeer>(), new Map<MemberPeer, PodSurvey>()];
    const members = [...this.coordinator.hub.members.values()];
    this.#open.set(id, { begun, answers });
    for (const { link } of members) link.send<SurveyOrder>({ type: "survey", id, ...options });
    const tracingMs = options.stackSeconds === undefined ? 0 : placesMs + 1000 * options.stackSeconds;
    await until(() => answers.size === members.length, readingMs + tracingMs + patienceMs);
    await until(() => answers.size === begun.size, forBusyPodsMs);
    this.#open.delete(id);

    const answered = new Set([...answers.keys()].map(({ rank }) => rank));
    const surveys = [...answers.values()];
    const tasks = currentTasks([
      ...surveys.flatMap((each) => each.tasks),
      ...this.#knownTasksBeyond(answered),
    ]);
    if (tasks.some(isAlive)) this.#noteSeen(tasks);
    return {
      tasks,
      silentPods: members.flatMap(({ rank, pod }) => (answered.has(rank) ? [] : pod)),
      whyNoStack: surveys.find(({ whyNoStack }) => whyNoStack)?.whyNoStack,
      activity: this.#describeActivity(),
    };
  }

  #noteSeen(tasks: TaskState[]): void {
    if (tasks.some(({ task }) => task !== undefined)) this.#lastSeen = [];
    for (const each of tasks)
      if (each.task !== undefined) (this.#lastSeen[each.task] ??= []).push(placeOf(each));
  }

  /** What the judge knows of the tasks in pods that have not answered, or have gone. */
  #knownTasksBeyond(answered: Set<number>): TaskState[] {
    return (this.coordinator.lead.judge?.evidence.work ?? [])
      .filter((process) => isJudged(process) && !answered.has(process.member.rank))
      .map(({ task, member: { pod, rank }, ending }) => ({
        ...{ task, pod, rank, exitCode: ending?.code },
        state: ending ? "ended" : "unknown",
      }));
  }

  #describeActivity(): string | undefined {
    const { life, hook, settings } = this.pod;
    const { phase, judge, ready } = this.coordinator.lead;
    if (life === "hook" || life === "post") return `the ${hook} hook is running`;
    if (phase.name === "done") return "the work has ended";
    if (phase.name === "idle") return "the lead is preparing the work";
    if (phase.name === "waiting") return `${ready.size} of ${settings.size} pods have joined`;
    return phase.name === "judging" && judge?.phase !== "running" ? "the tasks are being stopped" : undefined;
  }
}

function placeOf({ pod, rank, job }: TaskState): TaskPlace {
  return { pod, rank, job };
}
