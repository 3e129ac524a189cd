import { bytesOf, textOf } from "../../protocol/bytes.ts";
import { ProtocolError } from "../../protocol/frames.ts";
import { Reader, sized } from "./packing.ts";

/** How much one MPI program may put in all. Each entry also counts for the memory that holds it. */
const mostBytes = 4 * 2 ** 20;
const entryOverhead = 64;
/** PMIx lets a task enter a fence while it waits in another. */
const mostWaitingFences = 16;

type Entries = Map<string, string>;

/** One MPI program of a task, and what it has put since its last fence. */
export class Member {
  /** The entries for all pods, and those for this pod alone. */
  readonly shared: Entries = new Map();
  readonly local: Entries = new Map();
  /** The last fence that it has entered. */
  fence: Promise<boolean> | undefined;
  /** Until it has, all that is published is from the task's last program. */
  hasPassedFence = false;
  #bytes = 0;

  constructor(
    readonly task: number,
    /** How many MPI programs the task has run before this one. */
    readonly ordinal: number,
  ) {}

  put(scope: "shared" | "local", key: string, value: string): void {
    this.#bytes += key.length + value.length + entryOverhead;
    if (this.#bytes > mostBytes) throw new ProtocolError("a task has put too much");
    this[scope].set(key, value);
  }
}

interface Arrival {
  shared: [string, string][];
  local: [string, string][];
  isFirstOfProgram: boolean;
  release: (hasWorked: boolean) => void;
}

/**
 * The keys and values of a world. What a task puts is published by the next fence, which brings every pod all of it.
 * So a task that has begun its next program changes nothing for one that is still in the last.
 */
export class Exchange {
  readonly published: Entries = new Map();
  readonly #waiting = new Map<number, Arrival[]>();

  constructor(
    private readonly localTasks: number,
    private readonly allGather: (bytes: Uint8Array) => Promise<Uint8Array[]>,
  ) {}

  /** Resolves, once every task of the world has entered the fence, with whether their entries could be collected. */
  fence(member: Member): Promise<boolean> {
    const queue = this.#waiting.get(member.task) ?? [];
    if (queue.length >= mostWaitingFences) throw new ProtocolError("a task waits in too many fences");
    const entries = { shared: [...member.shared], local: [...member.local] };
    member.shared.clear();
    member.local.clear();
    const isFirstOfProgram = !member.fence;
    member.fence = new Promise<boolean>((release) =>
      queue.push({ ...entries, isFirstOfProgram, release }),
    ).then((hasWorked) => {
      member.hasPassedFence ||= hasWorked;
      return hasWorked;
    });
    this.#waiting.set(member.task, queue);
    if (this.#waiting.size === this.localTasks) void this.#complete(this.#takeArrivals());
    return member.fence;
  }

  #takeArrivals(): Arrival[] {
    return [...this.#waiting].map(([task, queue]) => {
      if (queue.length === 1) this.#waiting.delete(task);
      return queue.shift()!;
    });
  }

  async #complete(arrivals: Arrival[]): Promise<void> {
    const own = arrivals.flatMap(({ shared }) => shared.map(([key, value]) => sized(key) + sized(value)));
    const all = await this.allGather(bytesOf(own.join("")))
      .then((parts) => parts.flatMap(entriesIn))
      .catch(() => undefined);
    if (all && arrivals.every(({ isFirstOfProgram }) => isFirstOfProgram)) this.published.clear();
    for (const [key, value] of all ? [...all, ...arrivals.flatMap(({ local }) => local)] : [])
      this.published.set(key, value);
    for (const { release } of arrivals) release(!!all);
  }
}

function entriesIn(bytes: Uint8Array): [string, string][] {
  const entries: [string, string][] = [];
  for (const reader = new Reader(textOf(bytes)); !reader.isAtEnd; )
    entries.push([reader.sized(), reader.sized()]);
  return entries;
}
