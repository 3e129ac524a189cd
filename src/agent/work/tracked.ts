import type { NewProcess } from "../decide/member.ts";
import type { Relay } from "../output/relay.ts";
import { now } from "../system/loop.ts";
import { commandLineOf, killTrees, ProcessTable } from "../system/process-table.ts";
import { helpers, ownPid, sendSignal } from "../system/processes.ts";

/** One process of the work in this pod, with all that it starts. */
export interface Tracked extends NewProcess {
  pid: number;
  startedAt: number;
  relays: Relay[];
  /** Its exit code, once that is known. */
  code?: number;
  /** Set if all of its processes have gone and nobody has said how it ended. */
  isEndingLost?: boolean;
  /** The process that its launcher knows, if that is no child of the agent's. */
  holder?: number;
  /** How it reaches its launcher in MPI_Init: by a descriptor of PMI, or by the port of a PMIx server. */
  pmi?: { descriptor: number } | { port: number };
  /** The number of a guest, and the id by which the user knows its job, if that has one. */
  guest?: { task: number; job?: string };
  /** Lets its wrapper exit. */
  release?: () => void;
}

/** How long an exit code may take to arrive after its process has gone. */
const endingMs = 3000;

/** Sends the signals that stop processes, and finds out when nothing is left of them. */
export class Signaller {
  /** The processes that each stopping one had at the last look, and when it last had any. */
  readonly #stopping = new Map<Tracked, { pids: number[]; seenAt: number }>();
  /** One process can belong to two tasks, as when a Flux instance runs within a job. */
  readonly #signalled = new Set<number>();

  constructor(
    private readonly stopSignal: string,
    private readonly spared: RegExp | undefined,
  ) {}

  signal(processes: Tracked[]): void {
    const table = new ProcessTable();
    for (const pid of processes.flatMap((process) => this.#membersOf(process, table))) {
      if (!this.#signalled.has(pid)) sendSignal(pid, this.stopSignal);
      this.#signalled.add(pid);
      // A process that is stopped would never act on the signal.
      sendSignal(pid, "SIGCONT");
    }
  }

  kill(processes: Tracked[]): void {
    const table = new ProcessTable();
    killTrees(processes.flatMap((process) => this.#membersOf(process, table)));
  }

  /** The signalled processes of which nothing is left. Each is returned once. */
  takeVanished(): Tracked[] {
    const table = new ProcessTable();
    const vanished = [...this.#stopping.keys()].filter((process) => {
      if (this.#membersOf(process, table).length > 0) return false;
      const awaitsEnding =
        process.code === undefined && (process.kind === "task" || process.kind === "script");
      process.isEndingLost = awaitsEnding && now() > this.#stopping.get(process)!.seenAt + endingMs;
      return !awaitsEnding || process.isEndingLost;
    });
    for (const process of vanished) this.forget(process);
    return vanished;
  }

  forget(process: Tracked): void {
    this.#stopping.delete(process);
    if (this.#stopping.size === 0) this.#signalled.clear();
  }

  /** A process's living descendants and followers, without the runtime's own. */
  #membersOf(process: Tracked, table: ProcessTable): number[] {
    const known = this.#stopping.get(process) ?? {
      pids: process.code === undefined ? [process.pid] : [],
      seenAt: now(),
    };
    const pids = table.trees([...known.pids, ...table.followersOf(process.pid)]);
    const isSpared = (pid: number): boolean =>
      (process.kind === "daemon" && pid === process.pid) ||
      !!this.spared?.test(commandLineOf(pid).slice(0, 3).join(" "));
    const members = pids.filter((pid) => !isSpared(pid));
    this.#stopping.set(process, { pids, seenAt: members.length > 0 ? now() : known.seenAt });
    return members;
  }
}

/** Tells what an attempt leaves running from what was there before it, such as a server that a hook has started. */
export class Leftovers {
  readonly #earlier = new Set(new ProcessTable().trees([ownPid]));

  /** The agent adopts every orphan, so all that is left is below one of its children. */
  kill(): void {
    const table = new ProcessTable();
    const isKept = (pid: number): boolean =>
      [pid, table.entries.get(pid)!.session].some((each) => helpers.has(each)) || this.#earlier.has(pid);
    killTrees(table.childrenOf(ownPid).filter((pid) => !isKept(pid)));
  }
}
