import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** The processes of a job's pods, as this machine's /proc shows them. */

export interface PodProcess {
  pid: string;
  /** The process namespace, which tells the pods apart. */
  pod: string;
  args: string[];
}

/** The image's own programs that start tasks. Their cost is the same under any operator. */
const launchers = /^(\S*\/)?(mpiexec|mpirun|hydra_pmi_proxy|flux|broker|job|python3?)\b/;

function everyProcess(): PodProcess[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const args = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(0, -1);
        return { pid, pod: readlinkSync(`/proc/${pid}/ns/pid`), args };
      } catch {
        // The process has ended.
        return [];
      }
    });
}

/** How many tasks have exactly these arguments, and Muster's own processes in each pod that has such a task. */
export function findProcesses(taskArgs: string[]): { tasks: number; pods: PodProcess[][] } {
  const all = everyProcess();
  const tasks = all.filter(({ args }) => args.join(" ") === taskArgs.join(" "));
  const own = all.filter((each) => !tasks.includes(each) && each.args[0] && !launchers.test(each.args[0]));
  const pods = [...new Set(tasks.map(({ pod }) => pod))].map((pod) => own.filter((each) => each.pod === pod));
  return { tasks: tasks.length, pods };
}

function sumOver(processes: PodProcess[], measure: (read: (file: string) => string) => number): number {
  return processes.reduce((sum, { pid }) => {
    try {
      return sum + measure((file) => readFileSync(`/proc/${pid}/${file}`, "utf8"));
    } catch {
      return sum;
    }
  }, 0);
}

/** The proportional set size, in which a page that several processes share counts once. */
export function mebibytesOf(processes: PodProcess[]): number {
  return sumOver(processes, (read) => Number(/^Pss: +(\d+)/m.exec(read("smaps_rollup"))?.[1] ?? 0) / 1024);
}

/** The CPU time so far, with that of the children that have ended. Linux counts those in hundredths of a second. */
export function cpuSecondsOf(processes: PodProcess[]): number {
  return sumOver(processes, (read) => {
    const [user, system] = read("stat").replace(/.*\) /s, "").split(" ").slice(13, 15).map(Number);
    return Number.parseInt(read("schedstat"), 10) / 1e9 + (user! + system!) / 100;
  });
}
