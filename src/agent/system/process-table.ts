import { namesIn, readText } from "./files.ts";
import { sendSignal } from "./processes.ts";

/** What /proc says of the container's processes. */

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

function addTo(lists: Map<number, number[]>, key: number, pid: number): void {
  if (!lists.get(key)?.push(pid)) lists.set(key, [pid]);
}

/** The name of a process or of one of its threads, and the fields that follow that in its `stat`, from its state on. */
export function statOf(pid: number, thread?: number): { program: string; fields: string[] } | undefined {
  const stat = readText(`/proc/${pid}${thread ? `/task/${thread}` : ""}/stat`, 400);
  if (!stat) return undefined;
  // The name may hold any character.
  const end = stat.lastIndexOf(")");
  return { program: stat.slice(stat.indexOf("(") + 1, end), fields: stat.slice(end + 2).split(" ") };
}

/** The living processes at one moment. */
export class ProcessTable {
  readonly entries = new Map<number, ProcessEntry>();
  readonly #children = new Map<number, number[]>();
  readonly #followers = new Map<number, number[]>();

  constructor() {
    for (const name of namesIn("/proc").filter((each) => /^\d/.test(each))) {
      const pid = Number(name);
      const fields = statOf(pid)?.fields ?? [];
      const [, parent = 0, group = 0, session = 0] = fields.slice(0, 4).map(Number);
      // A process whose first thread has ended shows as a zombie while its other threads still run.
      if (fields.length === 0 || (fields[0] === "Z" && !(Number(fields[17]) > 1))) continue;
      this.entries.set(pid, { pid, parent, group, session });
      addTo(this.#children, parent, pid);
      addTo(this.#followers, group, pid);
      if (session !== group) addTo(this.#followers, session, pid);
    }
  }

  childrenOf(pid: number): number[] {
    return this.#children.get(pid) ?? [];
  }

  /** Those of these processes that are alive, and all below them. */
  trees(roots: Iterable<number>): number[] {
    const found = new Set([...roots].filter((pid) => this.entries.has(pid)));
    for (const pid of found) for (const child of this.childrenOf(pid)) found.add(child);
    return [...found];
  }

  /** The processes in the group or the session that this process leads, or has led. */
  followersOf(leader: number): number[] {
    return this.#followers.get(leader) ?? [];
  }
}

export function commandLineOf(pid: number, longest = 4096): string[] {
  return (readText(`/proc/${pid}/cmdline`, longest) ?? "").split("\0");
}

/** Kills processes and all below them. They are frozen first, so that none can start another while they are found. */
export function killTrees(roots: number[]): void {
  const frozen = new Set<number>();
  for (
    let found = roots;
    found.length > 0;
    found = new ProcessTable().trees(frozen).filter((pid) => !frozen.has(pid))
  ) {
    for (const pid of found) {
      sendSignal(pid, "SIGSTOP");
      frozen.add(pid);
    }
  }
  for (const pid of frozen) sendSignal(pid, "SIGKILL");
}

/** The system call in which a process waits, and its first argument. The kernel shows this only to an ancestor. */
export function systemCallOf(pid: number): { call: number; argument: number } {
  const [call, argument] = (readText(`/proc/${pid}/syscall`) ?? "running").split(" ").map(Number);
  return { call: call ?? Number.NaN, argument: argument ?? Number.NaN };
}

/** How many of the node's CPUs this process may run on. */
export function countAllowedCpus(): number {
  const ranges = /Cpus_allowed_list:\s*([\d,-]+)/.exec(readText("/proc/self/status") ?? "")?.[1] ?? "0";
  const bounds = ranges.split(",").map((range) => range.split("-").map(Number));
  return bounds.reduce((sum, [first = 0, last = first]) => sum + last - first + 1, 0);
}
