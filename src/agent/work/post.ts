import { bytesOf, textOf } from "../../protocol/bytes.ts";
import type { MemberMessage, Order } from "../../protocol/link.ts";
import { describeExit } from "../../protocol/signals.ts";
import type { Steps } from "../hooks/steps.ts";
import type { Hub, MemberPeer } from "../link/hub.ts";
import type { Link } from "../link/link.ts";
import { Relay } from "../output/relay.ts";
import type { Pod } from "../pod.ts";
import { poll, until } from "../system/loop.ts";
import { pipeFromChild } from "../system/processes.ts";

/**
 * The workers' `post` hooks. A worker cannot tell the end of the work from the loss of the lead, so the lead tells it.
 * The hook's output goes to the lead's log too, since Kubernetes removes the workers at the end.
 */

const stream = "post";
/** How long the lead waits for a worker that does not answer at all. */
const silenceMs = 30_000;

/** A worker's side. */
export class WorkerPost {
  /** The descriptor to which the hook writes. */
  readonly output: number;
  readonly #relay: Relay;
  #link: Link | undefined;
  #result: Promise<number> | undefined;

  constructor(private readonly pod: Pod) {
    const [pipe, writeEnd] = pipeFromChild();
    const write = (bytes: Uint8Array): void => {
      pod.log.write({ stream: 1, bytes });
      this.#link?.sendOn<MemberMessage & { type: "post-output" }>(stream, { type: "post-output", bytes });
    };
    const hasRoom = (): boolean => pod.log.hasRoom && this.#link?.hasRoom(stream) !== false;
    this.output = writeEnd;
    this.#relay = new Relay(pipe, { hasRoom, write }, { keepsLinesWhole: true });
  }

  /** Runs the hook, once, and tells the lead at the other end of `link` how that went. */
  async run(steps: Steps, link?: Link): Promise<void> {
    this.#link = link;
    this.pod.handle("endWork");
    const code = await (this.#result ??= this.pod.hasWorkEnded ? steps.post(0) : Promise.resolve(0));
    this.#relay.flush();
    link?.send<MemberMessage>({ type: "finished", code });
  }
}

/** The lead's side. It tells the workers, and waits for their hooks. One that has failed fails work that had succeeded. */
export async function finishWorkers(
  pod: Pod,
  hub: Hub,
  ranks: number[],
  isAwaited: (rank: number) => boolean,
): Promise<void> {
  const workers = ranks.flatMap((rank) => (rank === pod.rank ? [] : (hub.members.get(rank) ?? [])));
  const awaited = new Set(workers.filter(({ rank }) => isAwaited(rank)));
  const failures: [MemberPeer, number][] = [];
  hub.handle<MemberMessage>({
    "post-output": (message, { rank, link }) => {
      const lines = textOf(message.bytes).replace(/([^\n]*)\n|([^\n]+)/g, `${rank}: $1$2\n`);
      pod.log.write({ stream: 1, bytes: bytesOf(lines) }, () => link.consume(stream, message));
    },
    finished: ({ code }, worker) => {
      if (awaited.delete(worker) && code !== 0) failures.push([worker, code]);
    },
  });
  for (const { link } of workers) link.send<Order>({ type: "finish" });
  const isLost = (worker: MemberPeer): boolean =>
    worker.link.hasEnded || (!!worker.link.carrier && !hub.isAnswering(worker, silenceMs));
  await poll(async () => (await until(() => awaited.size === 0, 500)) || [...awaited].every(isLost), 0);
  const messages = failures
    .sort(([a], [b]) => a.rank - b.rank)
    .map(([{ rank }, code]) => `the post hook of rank ${rank} ${describeExit(code)}`);
  for (const message of messages) pod.warn(message);
  if (messages[0] && pod.report.exitCode === 0)
    pod.addToReport({ reason: "HookFailed", message: messages[0] });
}
