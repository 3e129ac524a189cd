import type { TaskEnding } from "../../../../../protocol/job-steps.ts";
import { signalOf } from "../../../../../protocol/signals.ts";
import { formatRanges } from "../../../../../protocol/slurm/hostlist.ts";

/** How `srun` reports its tasks' ends. Users search their output for these lines, so they have Slurm's words. */

const signalTexts: Record<string, string> = {
  ...{
    SIGHUP: "Hangup",
    SIGINT: "Interrupt",
    SIGQUIT: "Quit",
    SIGILL: "Illegal instruction",
    SIGABRT: "Aborted",
  },
  ...{
    SIGBUS: "Bus error",
    SIGFPE: "Floating point exception",
    SIGKILL: "Killed",
    SIGSEGV: "Segmentation fault",
  },
  ...{ SIGUSR1: "User defined signal 1", SIGUSR2: "User defined signal 2", SIGPIPE: "Broken pipe" },
  ...{ SIGALRM: "Alarm clock", SIGTERM: "Terminated", SIGXCPU: "CPU time limit exceeded" },
};

/** A program that cannot be started ends with the number of the error, where a shell has 127 or 126. */
export function asInSlurm(ending: TaskEnding, program: string): { ending: TaskEnding; line?: string } {
  const { startError, code } = ending;
  if (!startError) return { ending };
  const isMissing = startError.includes("command not found");
  const cause = isMissing ? `${program}: No such file or directory` : startError.replace(/: .*: /, ": ");
  const errors: Record<number, number> = { 127: 2, 126: 13 };
  const line = `slurmstepd: error: ${code in errors ? `execve(): ${cause}` : startError}\n`;
  return { ending: { ...ending, code: errors[code] ?? code }, line };
}

function describe({ code, isSignal, isOutOfMemory }: TaskEnding): string {
  if (isOutOfMemory) return "Out Of Memory";
  const signal = signalOf(code) ?? `Signal ${code - 128}`;
  return isSignal ? (signalTexts[signal] ?? signal) : `Exited with exit code ${code}`;
}

export function nameTasks(tasks: number[]): string {
  return `${tasks.length > 1 ? "tasks" : "task"} ${formatRanges(tasks.toSorted((a, b) => a - b))}`;
}

/** One line for the tasks of each node that failed in the same way. */
export function describeFailures(endings: TaskEnding[], hostOf: (task: number) => string): string[] {
  const groups = new Map<string, { host: string; how: string; tasks: number[] }>();
  for (const ending of endings.filter(({ code }) => code !== 0)) {
    const [host, how] = [hostOf(ending.task), describe(ending)];
    const group = groups.get(`${host} ${how}`) ?? { host, how, tasks: [] };
    groups.set(`${host} ${how}`, { ...group, tasks: [...group.tasks, ending.task] });
  }
  return Array.from(groups.values(), ({ host, how, tasks }) => `error: ${host}: ${nameTasks(tasks)}: ${how}`);
}
