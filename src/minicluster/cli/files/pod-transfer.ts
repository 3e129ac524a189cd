import { crc32 } from "node:zlib";
import { backoffMs, pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import { hasStatus, isTransient } from "../../../kube/errors.ts";
import { type ExecResult, exec } from "../../../kube/exec.ts";
import type { Pod } from "../../../kube/objects.ts";
import type { FromPod, Glance, ToPod, WantedFile } from "../../../protocol/files.ts";
import type { Message } from "../../../protocol/frames.ts";
import type { Meter } from "../../../terminal/meter.ts";
import {
  DamagedError,
  Exchange,
  type ExecStreams,
  inBlocks,
  PodGoneError,
} from "../../../transfer/exchange.ts";
import { messageReader } from "../../../transfer/messages.ts";
import { fromPodText, toPodText } from "../../../transfer/raw-names.ts";
import { agentCommand, mayBeRunning } from "../pod-agent.ts";

/** Bytes to send to a pod. They are read again for each try. */
export interface Parcel {
  /** About how many there are. */
  bytes: number;
  read(): AsyncIterable<Uint8Array>;
}

const tries = 8;
const pingMs = 10_000;
/** Even with the longest paths, this many wanted files fit in a frame. */
const filesPerRequest = 300;

/** Whether an exchange was only cut, so that another try may succeed. */
function isCut(error: unknown): boolean {
  return error instanceof DamagedError || isTransient(error);
}

/** The messages in a pod's blocks. The pod is given the wanted files as it asks for them. */
async function* answerOf<T extends Message>(exchange: Exchange, wanted: WantedFile[]): AsyncGenerator<T> {
  const read = messageReader<T>();
  for (let at = 0, message; (message = await exchange.receive()).type !== "end"; ) {
    if (message.type === "send") {
      const files = wanted.slice(at, (at += filesPerRequest));
      await exchange.send({
        type: "wanted",
        files: files.map((file) => ({ ...file, path: toPodText(file.path) })),
      });
    } else if (message.type === "block" && crc32(message.bytes) === message.crc) {
      yield* read(message.bytes);
      exchange.post({ type: "ack" });
    } else throw new DamagedError("a block has the wrong checksum");
  }
}

/** Copies files to and from one pod, through the commands of `protocol/files.ts`. A transfer that is cut is tried again. */
export class PodTransfer {
  constructor(
    private readonly client: Client,
    readonly pod: Pod,
    private readonly signal: AbortSignal,
  ) {}

  /** Starts one of the agent's commands. */
  open<In extends Message = FromPod, Out extends Message = ToPod>(args: string[]): Exchange<In, Out> {
    return new Exchange((streams) => this.exec(args, streams), this.signal);
  }

  /** Connects to the pod's agent itself, and sends it a request. */
  request<In extends Message, Out extends Message = ToPod>(request: Message): Exchange<In, Out> {
    const exchange = this.open<In, Message>(["request"]);
    exchange.post(request);
    return exchange;
  }

  /** Runs `attempt` until it is not cut. It throws a `PodGoneError` if the pod has ended. */
  async retrying<T>(attempt: () => Promise<T>): Promise<T> {
    for (let count = 1; ; count++) {
      try {
        return await attempt();
      } catch (error) {
        this.signal.throwIfAborted();
        if (!(isCut(error) || hasStatus(error, 400, 404))) throw error;
        await pause(backoffMs(count, 300, 10_000), this.signal);
        if (!(await this.mayBeRunning())) throw new PodGoneError("it has ended", { cause: error });
        if (count === tries) throw error;
      }
    }
  }

  /** As `retrying`, for as long as the pod runs. It resolves with nothing if the pod ends first. */
  async persisting<T>(attempt: () => Promise<T>): Promise<T | undefined> {
    for (;;) {
      try {
        return await this.retrying(attempt);
      } catch (error) {
        if (error instanceof PodGoneError) return undefined;
        if (this.signal.aborted || !isCut(error)) throw error;
      }
    }
  }

  /** Runs a command once, and resolves with what `consume` makes of its answer. */
  read<M extends Message, T>(
    args: string[],
    wanted: WantedFile[],
    consume: (answer: AsyncIterable<M>) => Promise<T>,
  ): Promise<T> {
    const exchange = this.open(args);
    return exchange.conclude(consume(answerOf<M>(exchange, wanted)));
  }

  /** Whether a path is a folder, and some of the names in it. */
  look(path: string): Promise<Pick<Glance, "isFolder" | "names">> {
    return this.retrying(() =>
      this.read(["look", path], [], async (answer: AsyncIterable<Glance>) => {
        let glance = { isFolder: false, names: [] as string[] };
        for await (const { isFolder, names } of answer) glance = { isFolder, names: names.map(fromPodText) };
        return glance;
      }),
    );
  }

  /** Sends a parcel once the command asks for it. Resolves with whether it did. */
  send(args: string[], parcel: Parcel, openMeter: () => Meter): Promise<boolean> {
    const sendThrough = async (exchange: Exchange): Promise<boolean> => {
      if ((await exchange.receive()).type !== "send") return false;
      const meter = openMeter();
      let sent = 0;
      try {
        for await (const block of inBlocks(parcel.read())) {
          await exchange.send(block);
          [sent, meter.done] = [sent + block.bytes.length, meter.done + block.bytes.length];
        }
        exchange.post({ type: "end" });
        if ((await exchange.receive()).type !== "end")
          throw new DamagedError("the pod has not taken the files");
        return true;
      } catch (error) {
        meter.done -= sent;
        throw error;
      }
    };
    return this.retrying(() => {
      const exchange = this.open(args);
      return exchange.conclude(sendThrough(exchange));
    });
  }

  protected exec(args: string[], streams: ExecStreams): Promise<ExecResult> {
    const options = { ...agentCommand(this.pod, ...args), ...streams, pingMs, leavesInputOpen: true };
    return exec(this.client, this.pod, options);
  }

  protected mayBeRunning(): Promise<boolean> {
    return mayBeRunning(this.client, this.pod);
  }
}
