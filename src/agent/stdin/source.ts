import type { FromPod } from "../../protocol/files.ts";
import {
  type CutCause,
  keptBytes,
  StreamBuffer,
  type StreamMessage,
  type StreamRequest,
  type StreamRoom,
} from "../../protocol/stdin.ts";
import { receiveInTime } from "../files/caller.ts";
import type { Hub } from "../link/hub.ts";
import type { Link } from "../link/link.ts";
import type { Pod } from "../pod.ts";
import { host } from "../system/host.ts";
import { now, until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";

/** What the lead and the pod of task 0 say to each other. `id` names one reading of the stream, from its start. */
export type FeedMessage = { id: number } & (
  | { type: "stdin-wanted" }
  | { type: "stdin-piece"; bytes: Uint8Array }
  | { type: "stdin-end" }
  /** Says why no more will come. It has no cause if more may come after all. */
  | { type: "stdin-cut"; cause?: string }
);

export const stdinStream = "stdin-stream";

type Sender = Connection<StreamMessage, StreamRoom | FromPod>;

/** How far the CLI may be ahead of what has left for the task. */
const aheadBytes = 2 ** 20;
/** How long the CLI has to connect, or to connect again. */
const reconnectMs = 30_000;

const onlyStartIsKept = `only the first ${keptBytes / 2 ** 20} MiB of a pipe are kept`;
const causes: Record<CutCause, string> = {
  stopped: "the `muster submit` that was sending it has stopped",
  unreadable: "`muster submit` could not read it",
  spent: `it went to an earlier attempt, and ${onlyStartIsKept}`,
};

/** The lead's part in standard input that is streamed. It takes the stream from the CLI, and gives it to each attempt. */
export class StreamSource {
  readonly #buffer = new StreamBuffer();
  #sender: Sender | undefined;
  #senderLeftAt = now();
  #cutCause: CutCause | undefined;
  /** The furthest offset that any attempt has been given. */
  #given = 0;
  #readings = 0;

  constructor(pod: Pod, hub: Hub) {
    pod.control.serve<StreamRequest, StreamMessage, StreamRoom | FromPod>("stream", (_, sender) =>
      this.#receive(sender),
    );
    hub.handle<FeedMessage>({ "stdin-wanted": ({ id }, { link }) => void this.#feed(link, id) });
  }

  async #receive(sender: Sender): Promise<void> {
    this.#sender?.close();
    this.#sender = sender;
    void this.#offerRoom(sender);
    for (let message; (message = await receiveInTime(sender)) && this.#sender === sender; ) {
      if (message.type === "block" && host.crc32(message.bytes) === message.crc)
        this.#buffer.add(message.bytes);
      else if (message.type === "end") this.#buffer.hasEnded = true;
      else if (message.type === "cut") this.#cutCause = message.cause;
      else if (message.type !== "ack") break;
      if (this.#buffer.hasEnded || this.#cutCause) sender.send({ type: "end" });
    }
    sender.close();
    if (this.#sender === sender) [this.#sender, this.#senderLeftAt] = [undefined, now()];
  }

  async #offerRoom(sender: Sender): Promise<void> {
    while (!sender.isClosed) {
      const given = this.#given;
      sender.send({ type: "room", received: this.#buffer.size, limit: given + aheadBytes });
      await until(() => sender.isClosed || this.#given >= given + aheadBytes / 4);
    }
  }

  /** Why the bytes from this offset on cannot come, if they cannot. */
  #causeAt(offset: number): string | undefined {
    if (this.#buffer.isReleased(offset)) return causes.spent;
    const isAbandoned = !this.#sender && now() > this.#senderLeftAt + reconnectMs;
    const cause = this.#cutCause ?? (isAbandoned ? "stopped" : undefined);
    return cause && causes[cause];
  }

  async #feed(link: Link, id: number): Promise<void> {
    const [buffer, reading] = [this.#buffer, ++this.#readings];
    let offset = 0;
    let told: string | undefined;
    const isOver = (): boolean => reading !== this.#readings || link.hasEnded;
    const hasNews = (): boolean =>
      buffer.read(offset)
        ? link.hasRoom(stdinStream)
        : buffer.isEnd(offset) || this.#causeAt(offset) !== told;
    while ((await until(() => isOver() || hasNews())) && !isOver()) {
      if (buffer.isEnd(offset)) return link.send<FeedMessage>({ type: "stdin-end", id });
      const bytes = buffer.read(offset);
      told = bytes ? undefined : this.#causeAt(offset);
      if (bytes) link.sendOn(stdinStream, { type: "stdin-piece", id, bytes } satisfies FeedMessage);
      else link.send<FeedMessage>({ type: "stdin-cut", id, cause: told });
      offset += bytes?.length ?? 0;
      this.#given = Math.max(this.#given, offset);
      buffer.release(offset);
    }
  }
}
