import { bytesOf } from "../../protocol/bytes.ts";
import { ProtocolError } from "../../protocol/frames.ts";
import { makeFolders, removeTree } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import type { Stream } from "../system/stream.ts";
import { Exchange, Member } from "./exchange.ts";
import { processMapping } from "./process-mapping.ts";

export interface WorldLayout {
  /** A random hex name, the same in all of the step's pods. Only a process that knows it, or an id derived from it, can join. */
  name: string;
  /** The host names of the step's pods. Each of these pods has at least one task. */
  hosts: string[];
  /** For each task, the position of its pod in `hosts`. */
  podOfTask: number[];
  /** This pod's position in `hosts`. */
  pod: number;
}

export interface WorldPeers {
  /**
   * Resolves, once every pod of the step has made its call of the same ordinal, with the bytes of all in the order of
   * `hosts`. If it rejects, the tasks that wait for it get an error.
   */
  allGather(bytes: Uint8Array): Promise<Uint8Array[]>;
  /** A local task has connected in MPI_Init. This is called again for each MPI program that the task runs. */
  onInit(task: number): void;
  onFinalize(task: number): void;
  /** The caller must end the world's tasks. With MPICH and Intel MPI, even the task that has aborted waits for that. */
  onAbort(task: number, code: number): void;
}

const mostLeftovers = 4096;

/** This pod's part of a world: the tasks that are connected, what they exchange, and their files. */
export class LocalWorld {
  readonly exchange: Exchange;
  readonly mapping: string | undefined;
  readonly #programCounts = new Map<number, number>();
  readonly #streams = new Map<number, Stream>();
  readonly #leftovers = new Set<string>();
  #hasFolder = false;

  constructor(
    readonly layout: WorldLayout,
    readonly peers: WorldPeers,
    readonly folder: string,
  ) {
    const localTasks = layout.podOfTask.filter((pod) => pod === layout.pod).length;
    this.mapping = processMapping(layout.podOfTask);
    this.exchange = new Exchange(localTasks, (bytes) => peers.allGather(bytes));
  }

  /** Whether the task is this pod's, and none of its programs is connected now. */
  mayJoin(task: number): boolean {
    return this.layout.podOfTask[task] === this.layout.pod && !this.#streams.has(task);
  }

  /** Holds the task's place for as long as the conversation lasts. */
  async attend(task: number, stream: Stream, converse: (member: Member) => Promise<void>): Promise<void> {
    if (!this.mayJoin(task) || stream.isClosed) throw new ProtocolError("the task's place is taken");
    this.#streams.set(task, stream);
    const ordinal = this.#programCounts.get(task) ?? 0;
    this.#programCounts.set(task, ordinal + 1);
    try {
      this.peers.onInit(task);
      await converse(new Member(task, ordinal));
    } finally {
      this.#streams.delete(task);
    }
  }

  /** The folder is made only for a task that needs it. If it cannot be made, Open MPI says so itself. */
  makeFolder(): void {
    if (!this.#hasFolder) orNothing(() => makeFolders(this.folder, 0o700));
    this.#hasFolder = true;
  }

  /** A task that is killed cannot remove its shared memory, which would count against the pod's limit for good. */
  removeAtClose(path: string): void {
    if (/^\/dev\/shm\/[^/\0]{1,255}$/.test(path) && this.#leftovers.size < mostLeftovers)
      this.#leftovers.add(path);
  }

  close(): void {
    for (const stream of this.#streams.values()) stream.close();
    for (const path of this.#leftovers) orNothing(() => host.remove(path));
    if (this.#hasFolder) removeTree(this.folder);
  }
}

/** An id and the number of tasks together fit a C `int`. */
const idLimit = 2 ** 31 - 2 ** 24;

/** The open worlds. PMIx finds one by its name. PMI-1 can send only a number, so each world also has a range of ids. */
export class Worlds {
  readonly #firstIds = new Map<LocalWorld, number>();

  /** Returns the id of the world's task 0. */
  add(world: LocalWorld): number {
    const { name, podOfTask } = world.layout;
    for (let attempt = 0; ; attempt++) {
      const first = (host.crc32(bytesOf(`${name}.${attempt}`)) >>> 0) % idLimit;
      const overlaps = ([{ layout }, start]: [LocalWorld, number]): boolean =>
        first < start + layout.podOfTask.length && start < first + podOfTask.length;
      if ([...this.#firstIds].some(overlaps)) continue;
      this.#firstIds.set(world, first);
      return first;
    }
  }

  remove(world: LocalWorld): void {
    this.#firstIds.delete(world);
  }

  named(name: string): LocalWorld | undefined {
    return [...this.#firstIds.keys()].find(({ layout }) => layout.name === name);
  }

  withId(id: number): { world: LocalWorld; task: number } | undefined {
    for (const [world, first] of this.#firstIds)
      if (id >= first && id < first + world.layout.podOfTask.length) return { world, task: id - first };
    return undefined;
  }
}
