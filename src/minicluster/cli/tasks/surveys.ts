import type { Client } from "../../../kube/client.ts";
import type { Survey, SurveyOptions } from "../../../protocol/tasks/survey.ts";
import { InputError } from "../../../terminal/errors.ts";
import { describeStatus, hasFinished } from "../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster } from "../../api/minicluster.ts";
import { leadOf } from "../../controller/status/ranks.ts";
import { asItIsNow } from "../live-status.ts";
import { isRunning } from "../pod-agent.ts";
import { listRanks } from "../ranks.ts";
import { bridgeTo, LeadLine } from "./lead-line.ts";

/** The work has ended and its lead has gone, so it has no tasks to look at. */
export class WorkEnded extends Error {
  constructor(cluster: StoredMiniCluster) {
    const { name } = cluster.metadata;
    super(
      `${name} has ended (${describeStatus(cluster)}); see \`muster status ${name}\` and \`muster logs ${name}\``,
    );
  }
}

function silenceOf({ metadata: { name } }: StoredMiniCluster): string {
  return `the lead of ${name} does not answer; it may be ending, or an earlier version of Muster may have started it`;
}

/** Asks a MiniCluster about its tasks, whichever pod is its lead. */
export class Surveys {
  #line: LeadLine | undefined;
  readonly #closed = new AbortController();

  constructor(
    private readonly client: Client,
    private cluster: StoredMiniCluster,
  ) {}

  /** While no lead runs, the survey has no tasks, and says what the MiniCluster waits for. */
  async take(options: SurveyOptions = {}): Promise<Survey> {
    const survey = await this.#line?.survey(options);
    if (survey) return survey;
    const line = await this.#connect();
    const first = await line?.survey(options);
    if (first) return first;
    const isSilent = line && (await this.#connect());
    const activity = await this.#describeWait();
    if (isSilent) throw new Error(silenceOf(this.cluster));
    return { tasks: [], silentPods: [], activity };
  }

  /** The index of the pod in which a task runs, or else last ran. */
  async rankOfTask(task: number): Promise<number> {
    const line = await this.#connect();
    const { metadata, status } = this.cluster;
    if (!line) throw new Error(`${metadata.name} runs no task (${await this.#describeWait()})`);
    const places = await line.locate(task);
    if (!places) throw new Error(silenceOf(this.cluster));
    const blamed = status?.failure?.task === task && places.find(({ pod }) => pod === status.failure!.pod);
    const [rank, other] = new Set((blamed ? [blamed] : places).map((place) => place.rank));
    if (rank === undefined)
      throw new InputError(
        `${metadata.name} knows of no task ${task}; \`muster top ${metadata.name}\` lists the tasks, and --rank chooses a pod`,
      );
    if (other === undefined) return rank;
    const choices = places.map(({ job, rank }) => `--rank ${rank}${job ? ` for job ${job}` : ""}`);
    throw new InputError(`several jobs have a task ${task}; give ${choices.slice(0, 8).join(", or ")}`);
  }

  close(): void {
    this.#line?.close();
    this.#closed.abort();
  }

  /** Says why there are no tasks to ask about. It throws if that is because the work has ended. */
  async #describeWait(): Promise<string> {
    const cluster = await asItIsNow(this.client, this.cluster);
    if (hasFinished(cluster)) throw new WorkEnded(cluster);
    return describeStatus(cluster);
  }

  async #connect(): Promise<LeadLine | undefined> {
    const { client } = this;
    const { name, uid } = this.cluster.metadata;
    const latest = await client.get(miniClusters, this.cluster.metadata);
    if (!latest || latest.metadata.uid !== uid) throw new Error(`${name} was deleted`);
    this.cluster = latest;
    const lead = leadOf(await listRanks(client, latest))?.pod;
    this.#line?.close();
    this.#line =
      lead && isRunning(lead) ? new LeadLine(bridgeTo(client, lead, this.#closed.signal)) : undefined;
    return this.#line;
  }
}

export async function withSurveys<T>(
  client: Client,
  cluster: StoredMiniCluster,
  use: (surveys: Surveys) => Promise<T>,
): Promise<T> {
  const surveys = new Surveys(client, cluster);
  return use(surveys).finally(() => surveys.close());
}
