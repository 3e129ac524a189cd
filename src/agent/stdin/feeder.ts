import type { AttemptEvent } from "../../protocol/link.ts";
import type { Member, NewProcess } from "../decide/member.ts";
import { copyPath } from "../files/store.ts";
import type { Link } from "../link/link.ts";
import type { Uplink } from "../link/uplink.ts";
import type { Pod } from "../pod.ts";
import { host, orNothing } from "../system/host.ts";
import { now, sleep, until } from "../system/loop.ts";
import { pipeToChild } from "../system/processes.ts";
import type { Stream } from "../system/stream.ts";
import { blockedReadersOf } from "./readers.ts";
import { type FeedMessage, stdinStream } from "./source.ts";

/** What the feeder needs of the pod's runner. */
interface Work {
  pod: Pod;
  member: Member;
  attempt: unknown;
  tell(event: AttemptEvent): void;
}

/** The pipe from which one attempt reads. */
interface Feed {
  id: number;
  pipe: Stream;
  /** The pieces that the pipe has not yet taken. */
  pending: FeedMessage[];
  hasEnded: boolean;
  /** Why no more will come. */
  cause?: string;
}

const missingCauses = {
  file: "no pod has the file, which was not sent or was lost with the pods that had it",
  unsent: "it is a pipe that had not ended, and `muster submit` did not stay to send it",
  stream: undefined,
};

/** How long work whose input is cut runs before the log says so. */
const warnAfterMs = 60_000;

/**
 * Gives task 0, or the launcher script, the job's standard input. A pipe is closed only at the true end of the input, so
 * the work never takes a part for the whole. It fails if it waits for input that cannot come.
 */
export class Feeder {
  #feed: Feed | undefined;

  constructor(
    private readonly runner: Work,
    private readonly uplink: Uplink,
  ) {
    const take = (message: FeedMessage, { link }: { link: Link }): void => this.#take(message, link);
    uplink.handle<FeedMessage>({ "stdin-piece": take, "stdin-end": take, "stdin-cut": take });
  }

  /** The descriptor that a process is to read, which the caller closes. It is unset if the process gets no input. */
  open({ kind, numbers }: Pick<NewProcess, "kind" | "numbers">): number | undefined {
    const { settings, container } = this.runner.pod;
    const isReader =
      kind === "script" || (kind === "task" && numbers?.task === 0 && settings.mode !== "launcher");
    if (!settings.stdin || !isReader) return undefined;
    const file = orNothing(() => host.open(copyPath(container, "stdin"), "r"));
    if (file !== undefined) return file;
    // Nothing is left of the attempt that read the last pipe.
    this.#feed?.pipe.close();
    const [pipe, readEnd] = pipeToChild();
    const id = (this.#feed?.id ?? 0) + 1;
    this.#feed = { id, pipe, pending: [], hasEnded: false, cause: missingCauses[settings.stdin] };
    if (settings.stdin === "stream") void this.#pump(this.#feed, this.uplink.lead!.link);
    void this.#watch(this.#feed, kind === "script" ? "the launcher script" : "task 0");
    return readEnd;
  }

  #take(message: FeedMessage, link: Link): void {
    const feed = this.#feed;
    if (feed?.id !== message.id) {
      if (message.type === "stdin-piece") link.consume(stdinStream, message);
      return;
    }
    feed.cause = message.type === "stdin-cut" ? message.cause : undefined;
    feed.hasEnded = message.type === "stdin-end";
    if (message.type !== "stdin-piece") return;
    feed.pipe.write(message.bytes);
    feed.pending.push(message);
  }

  /** Asks for the stream, and for more of it only as the pipe is read. */
  async #pump(feed: Feed, link: Link): Promise<void> {
    const { pipe, pending } = feed;
    link.send<FeedMessage>({ type: "stdin-wanted", id: feed.id });
    const isDrained = (): boolean => pipe.backlog === 0 && !pipe.isBroken;
    while (!pipe.isClosed) {
      await until(() => pipe.isClosed || (isDrained() && (pending.length > 0 || feed.hasEnded)));
      for (const piece of pending.splice(0)) link.consume(stdinStream, piece);
      if (feed.hasEnded) pipe.close();
    }
  }

  /** The longer the input has been cut, the less often this looks, so that a long run pays next to nothing for it. */
  async #watch(feed: Feed, reader: string): Promise<void> {
    const { runner } = this;
    const { attempt, pod } = runner;
    const isOver = (): boolean =>
      feed.pipe.isClosed || feed.pipe.isBroken || runner.attempt !== attempt || !runner.member.acceptsTasks;
    const isCut = (): boolean => !!feed.cause && feed.pipe.backlog === 0;
    await until(() => isOver() || isCut());
    for (let cutAt = now(), earlier: number[] = [], hasWarned = false; !isOver(); ) {
      const blocked = isCut() ? blockedReadersOf(feed.pipe.descriptor, pod.container.machine) : [];
      if (blocked.some((thread) => earlier.includes(thread))) {
        const message = `${reader} waits for standard input that cannot come: ${feed.cause}; redirect it from a file, or add --no-stdin`;
        return runner.tell({ type: "refused", message });
      }
      // A program that polls its input, as `mpirun` does for its tasks, cannot be told from one that has no need of it.
      if (!hasWarned && isCut() && !runner.member.isIdle && now() > cutAt + warnAfterMs) {
        hasWarned = true;
        pod.say(`warning: if the work waits for standard input, none will come: ${feed.cause}`);
      }
      earlier = blocked;
      await sleep(blocked.length > 0 ? 1000 : Math.min(30_000, 250 + (now() - cutAt) / 4));
    }
  }
}
