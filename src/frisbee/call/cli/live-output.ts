import { StringDecoder } from "node:string_decoder";
import type { Output } from "../../../controller/environment.ts";
import { pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import { pods } from "../../../kube/resources.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { isFinal } from "../../lifecycle.ts";
import type { StoredCall } from "../api/call.ts";
import type { CallSpec } from "../api/spec.ts";
import { askFolder } from "../controller/execution/job-folder.ts";
import { containerFor } from "../controller/targets/container.ts";

/** A line that is longer than this is broken, so that it need not be held in memory. */
const longestLine = 2 ** 20;
/** The limit on durable jobs that are followed at once, since each takes a connection. */
const maxFollowed = 64;

/**
 * Prints a Call's output as it comes, with its target before each line. It goes to standard error, since scripts read
 * the table of results from standard output.
 */
export class LiveOutput {
  readonly #streams = new Map<string, { target: string; decoder: StringDecoder; held: string }>();
  readonly #followers = new Map<string, Promise<void>>();
  readonly #ended = new Set<number>();

  constructor(
    private readonly client: Client,
    private readonly signal: AbortSignal,
  ) {}

  get hasPrinted(): boolean {
    return this.#streams.size > 0;
  }

  write({ job, target, stream, data }: Output): void {
    if (data.length === 0) return;
    const key = `${job} ${stream}`;
    const state = this.#streams.get(key) ?? { target, decoder: new StringDecoder(), held: "" };
    this.#streams.set(key, state);
    const lines = (state.held + state.decoder.write(data)).split("\n");
    state.held = lines.at(-1)!.length > longestLine ? "" : lines.pop()!;
    if (lines.length > 0) printStderr(lines.map((line) => `${target}| ${line}`).join("\n"));
  }

  /** Begins to read the output of each durable job that has started, from its pod. */
  followDurable(call: StoredCall): void {
    if (!call.spec?.durable) return;
    for (const [index, { phase, startTime, attempts }] of (call.status?.results ?? []).entries()) {
      if (isFinal(phase)) this.#ended.add(index);
      const claimedTry = call.spec.retryUnknown ? attempts : undefined;
      const key = `${index} ${claimedTry}`;
      if (!startTime || this.#followers.has(key) || this.#followers.size >= maxFollowed) continue;
      this.#followers.set(
        key,
        this.#follow(call, index, claimedTry).catch(() => undefined),
      );
    }
  }

  /** Prints what is left. If the Call has ended, it first waits for all that its pods still have to send. */
  async finish(hasEnded: boolean): Promise<void> {
    if (hasEnded) await Promise.all(this.#followers.values());
    for (const state of this.#streams.values()) {
      if (state.held) printStderr(`${state.target}| ${state.held}`);
      state.held = "";
    }
  }

  async #follow(call: StoredCall, job: number, claimedTry: number | undefined): Promise<void> {
    const { client, signal } = this;
    const { metadata, spec, status } = call;
    const target = status?.results?.[job]?.target ?? "";
    const pod = await client.get(pods, { namespace: metadata.namespace, name: target });
    if (!pod) return;
    const container = status?.queuedJobs?.[job]?.container ?? containerFor(spec as CallSpec, pod);
    const folder = { client, pod, container, call, index: job, claimedTry, folder: spec?.env?.TMPDIR };
    const into = (stream: Output["stream"]) => (data: Buffer) => this.write({ job, target, stream, data });
    for (let isLast = false; !isLast && !signal.aborted; await pause(200, signal)) {
      isLast = this.#ended.has(job);
      const answer = await askFolder(folder, {
        action: "follow",
        signal,
        onStdout: into("stdout"),
        onStderr: into("stderr"),
      });
      // The controller may not have made the folder yet.
      if (answer === "missing") continue;
      if (typeof answer === "object" && "message" in answer && !isLast && !signal.aborted)
        printStderr(`muster: the output of ${target} is not shown from here on: ${answer.message}`);
      return;
    }
  }
}
