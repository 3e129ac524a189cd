import { expandHosts } from "../../../../../protocol/slurm/hostlist.ts";
import { UsageError } from "../../../../../protocol/slurm/options.ts";
import { StepError } from "./srun-options.ts";

function tasksIn(ranges: string, line: string): number[] {
  try {
    return expandHosts(`[${ranges}]`).map(Number);
  } catch (cause) {
    if (!(cause instanceof UsageError)) throw cause;
    throw new StepError(`Invalid task range in the --multi-prog line "${line}"`, { cause });
  }
}

/**
 * The program and arguments of each task, from the file of `--multi-prog`. Each line has some tasks and their command, in
 * which `%t` is the task's number and `%o` its place among the line's tasks. Single quotes keep their text as it is.
 */
export function programsOf(configuration: string, tasks: number, more: string[]): string[][] {
  const programs = Array.from({ length: tasks }, (): string[] | undefined => undefined);
  for (const line of configuration.replace(/\\\r?\n/g, "").split(/\r?\n/)) {
    const [ranges, ...words] = line.match(/(?:'[^']*'|\\.|\S)+/g) ?? [];
    if (!ranges || ranges.startsWith("#")) continue;
    const numbers = ranges === "*" ? [...programs.keys()] : tasksIn(ranges, line);
    for (const [offset, task] of numbers.entries()) {
      if (task >= tasks)
        throw new StepError(`Invalid task id, ${task} >= ntasks, in the --multi-prog line "${line}"`);
      const expand = (whole: string, quoted?: string, escaped?: string): string =>
        quoted ?? escaped ?? String(whole === "%t" ? task : offset);
      programs[task] ??= [...words.map((word) => word.replace(/'([^']*)'|\\(.)|%[to]/g, expand)), ...more];
    }
  }
  const missing = programs.findIndex((words) => !words?.length);
  if (missing >= 0) throw new StepError(`The --multi-prog file has no program for task ${missing}`);
  return programs as string[][];
}
