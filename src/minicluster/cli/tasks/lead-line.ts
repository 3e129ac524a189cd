import { PassThrough } from "node:stream";
import type { Client } from "../../../kube/client.ts";
import { exec } from "../../../kube/exec.ts";
import type { Pod } from "../../../kube/objects.ts";
import { encodeFrame } from "../../../protocol/frames.ts";
import type {
  Survey,
  SurveyOptions,
  TaskPlace,
  TaskQuestion,
  TaskReply,
  TaskState,
} from "../../../protocol/tasks/survey.ts";
import { agentCommand, bridgeReader } from "../pod-agent.ts";

/** Connects to the lead's agent through `agent bridge`. It resolves when the connection has ended. */
export type Bridge = (stdin: PassThrough, onStdout: (data: Buffer) => void) => Promise<unknown>;

export function bridgeTo(client: Client, lead: Pod, signal?: AbortSignal): Bridge {
  const options = {
    ...agentCommand(lead, "bridge"),
    onStderr: (): void => undefined,
    signal,
    pingMs: 10_000,
  };
  return (stdin, onStdout) => exec(client, lead, { ...options, stdin, onStdout });
}

/** The agent holds text as bytes. */
function decode(answer: TaskReply): TaskReply {
  return JSON.parse(
    Buffer.from(JSON.stringify({ ...answer, bytes: undefined }), "latin1").toString(),
  ) as TaskReply;
}

/**
 * One connection on which the lead is asked about its tasks, so that a live view costs the API server one request in all.
 * A question resolves with nothing if the connection has ended.
 */
export class LeadLine {
  readonly #requests = new PassThrough();
  readonly #answers: AsyncIterator<TaskReply, undefined>;

  constructor(bridge: Bridge) {
    const [answers, parse] = [new PassThrough({ objectMode: true }), bridgeReader<TaskReply>()];
    const take = (data: Buffer): void => {
      for (const answer of parse(data)) answers.write(decode(answer));
    };
    // An error reaches the next reader, if there is one.
    answers.on("error", () => undefined);
    bridge(this.#requests, take).then(
      () => answers.end(),
      (error: Error) => answers.destroy(error),
    );
    this.#answers = answers[Symbol.asyncIterator]() as AsyncIterator<TaskReply, undefined>;
  }

  async survey(options: SurveyOptions = {}): Promise<Survey | undefined> {
    const tasks: TaskState[] = [];
    this.#send({ type: "survey", ...options });
    for (let answer; (answer = await this.#next()); ) {
      if (answer.type === "survey-part") tasks.push(...answer.tasks);
      if (answer.type !== "survey-end") continue;
      const { silentPods, whyNoStack, activity, isSaved } = answer;
      return { tasks, silentPods, whyNoStack, activity, isSaved };
    }
    return undefined;
  }

  async locate(task: number): Promise<TaskPlace[] | undefined> {
    this.#send({ type: "locate-task", task });
    const answer = await this.#next();
    return answer?.type === "located" ? answer.places : undefined;
  }

  close(): void {
    this.#requests.end();
  }

  #send(request: TaskQuestion): void {
    this.#requests.write(encodeFrame(request));
  }

  async #next(): Promise<TaskReply | undefined> {
    return (await this.#answers.next()).value;
  }
}
