import { exists, readText } from "./files.ts";

/** What the kernel counts for the container's control group, under cgroup v1 and v2. A count that it lacks is 0. */

export interface CpuCounts {
  usedMs: number;
  /** How long threads that could have run were held back by the CPU limit. */
  throttledMs: number;
}

export interface MemoryCounts {
  /** Anonymous and shared memory, which the kernel cannot drop. */
  needed: number;
  /** All that is charged, with the page cache, and the most that it has ever been. Before Linux 5.19, v2 has no peak. */
  charged: number;
  chargedPeak: number;
  /** The page cache that processes have mapped, which counts towards their resident size. */
  mappedFiles: number;
}

function countIn(text: string, name: string): number {
  const at = `\n${text}`.indexOf(`\n${name} `);
  return at < 0 ? 0 : Number.parseInt(text.slice(at + name.length + 1, at + name.length + 22), 10);
}

export class Cgroup {
  readonly #isV2: boolean;
  readonly #folders: Record<"cpu" | "cpuacct" | "memory", string>;

  constructor(root = "/sys/fs/cgroup", membership = readText("/proc/self/cgroup") ?? "") {
    this.#isV2 = exists(`${root}/cgroup.controllers`);
    const folderOf = (controller: string): string => {
      const [mount, listed] = this.#isV2 ? [root, ""] : [`${root}/${controller}`, controller];
      const entries = membership.split("\n").map((line) => line.split(":"));
      const entry = entries.find(([, controllers]) => controllers?.split(",").includes(listed));
      // A privileged container sees the node's groups. Any other has its own group at the top.
      const own = mount + (entry?.slice(2).join(":") ?? "");
      return exists(own) ? own : mount;
    };
    this.#folders = { cpu: folderOf("cpu"), cpuacct: folderOf("cpuacct"), memory: folderOf("memory") };
  }

  /** Whether the container can see its group. Some sandboxed container runtimes hide it. */
  get isVisible(): boolean {
    return exists(`${this.#folders.cpuacct}/${this.#isV2 ? "cpu.stat" : "cpuacct.usage"}`);
  }

  cpu(): CpuCounts {
    const stat = this.#read("cpu", "cpu.stat");
    return this.#isV2
      ? { usedMs: countIn(stat, "usage_usec") / 1e3, throttledMs: countIn(stat, "throttled_usec") / 1e3 }
      : {
          usedMs: Number(this.#read("cpuacct", "cpuacct.usage")) / 1e6,
          throttledMs: countIn(stat, "throttled_time") / 1e6,
        };
  }

  memory(): MemoryCounts {
    const [charged, peak, anonymous, shared, mapped] = this.#isV2
      ? ["current", "peak", "anon", "shmem", "file_mapped"]
      : ["usage_in_bytes", "max_usage_in_bytes", "total_rss", "total_shmem", "total_mapped_file"];
    const stat = this.#read("memory", "memory.stat");
    return {
      needed: countIn(stat, anonymous) + countIn(stat, shared),
      charged: Number(this.#read("memory", `memory.${charged}`)),
      chargedPeak: Number(this.#read("memory", `memory.${peak}`)),
      mappedFiles: countIn(stat, mapped),
    };
  }

  /** How many of the container's processes the kernel has killed for lack of memory. */
  countMemoryKills(): number {
    return countIn(this.#read("memory", this.#isV2 ? "memory.events" : "memory.oom_control"), "oom_kill");
  }

  #read(controller: "cpu" | "cpuacct" | "memory", name: string): string {
    return readText(`${this.#folders[controller]}/${name}`, 4096) ?? "";
  }
}
