import type { Variables } from "../../protocol/link.ts";
import { namesIn, readText } from "../system/files.ts";
import { now } from "../system/loop.ts";
import { ProcessTable, systemCallOf } from "../system/process-table.ts";
import type { Tracked } from "./tracked.ts";

/** Finds the tasks that wait in MPI_Init. One does if two samples, some seconds apart, are the same and not empty. */

/** The numbers of these system calls on amd64 and on arm64. */
const reads = [0, 63];
const sleeps = [35, 230, 101, 115];

export function pmiOf({ PMI_FD, PMIX_SERVER_URI21 = "" }: Variables): Tracked["pmi"] {
  const port = /:(\d+)$/.exec(PMIX_SERVER_URI21)?.[1];
  if (PMI_FD) return { descriptor: Number(PMI_FD) };
  return port ? { port: Number(port) } : undefined;
}

/**
 * A client of PMI blocks in a read of its socket. A client of PMIx sleeps in a loop, and is connected to its server only
 * from MPI_Init to MPI_Finalize. No task leaves MPI_Finalize before all have reached it, so a task that is connected
 * long after another has ended waits for that one.
 */
function sampleOf(pids: number[], pmi: NonNullable<Tracked["pmi"]>): string {
  const calls = pids.map((pid) => ({ pid, ...systemCallOf(pid) }));
  if ("descriptor" in pmi) {
    const readers = calls.filter(({ call, argument }) => reads.includes(call) && argument === pmi.descriptor);
    return readers.map(({ pid }) => `${pid} ${readText(`/proc/${pid}/schedstat`)}`).join();
  }
  const connection = ` 0100007F:${pmi.port.toString(16).toUpperCase().padStart(4, "0")} 01 `;
  return calls.some(({ call }) => sleeps.includes(call)) && readText("/proc/net/tcp")?.includes(connection)
    ? "asleep"
    : "";
}

export class BlockedTasks {
  readonly #samples = new Map<Tracked, string>();
  #sampledAt = 0;
  #known: { listing: string; table: ProcessTable } | undefined;

  /** The older the tasks are, the less often this looks, so that a long run pays next to nothing for it. */
  find(processes: Tracked[]): Tracked[] {
    const candidates = processes.filter(({ pmi, code }) => pmi && code === undefined);
    const age = now() - candidates.reduce((latest, { startedAt }) => Math.max(latest, startedAt), 0);
    const interval = Math.min(60_000, Math.max(3000, age / 4));
    if (candidates.length === 0 || age < 1000 || now() < this.#sampledAt + interval) return [];
    this.#sampledAt = now();
    const table = this.#currentTable();
    const samples = candidates.map(
      (process) => [process, sampleOf(table.trees([process.pid]), process.pmi!)] as const,
    );
    const blocked = samples.filter(([process, sample]) => sample && sample === this.#samples.get(process));
    this.#samples.clear();
    for (const [process, sample] of samples) this.#samples.set(process, sample);
    return blocked.map(([process]) => process);
  }

  /** Reading every process's parent is the costly part, and no parent changes unless a process begins or ends. */
  #currentTable(): ProcessTable {
    const listing = namesIn("/proc").join();
    if (listing !== this.#known?.listing) this.#known = { listing, table: new ProcessTable() };
    return this.#known.table;
  }
}
