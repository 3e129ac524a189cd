import { signalNumber, signalOf } from "../signals.ts";
import { UsageError } from "./options.ts";

/** The values of Slurm's options that both `sbatch` and `srun` take. Each reader throws a `UsageError` for any other text. */

/** A whole number from `least` on. Slurm lets `k` and `m` stand for 1024 and its square. */
export function parseCount(text: string, least = 1): number {
  const [, digits, unit = ""] = /^\+?(\d{1,9})([km]?)$/i.exec(text) ?? [];
  const count = Number(digits) * 1024 ** " km".indexOf(unit.toLowerCase() || " ");
  if (count >= least) return count;
  throw new UsageError(`"${text}" is not a whole number of at least ${least}`);
}

/** The value of `--nodes`, which is a number or a range. */
export function parseNodeRange(text: string): { least: number; most: number } {
  const [, first = text, last = first] = /^([^-]+)-([^-]+)$/.exec(text) ?? [];
  const [least, most] = [parseCount(first), parseCount(last)];
  if (most < least) throw new UsageError(`"${text}" is not a range that counts upwards`);
  return { least, most };
}

/** An amount of memory or disk in MiB, which is also the unit of a bare number. Slurm rounds it up. */
export function parseMebibytes(text: string): number {
  const [, digits, unit = "m"] = /^(\d{1,12})(?:([kmgt])b?)?$/i.exec(text) ?? [];
  if (!digits) throw new UsageError(`"${text}" is not a whole size such as 4000 (megabytes), 500M or 16G`);
  return Math.ceil(Number(digits) * 1024 ** ("kmgt".indexOf(unit.toLowerCase()) - 1));
}

/** A time limit in seconds, or nothing for none. Slurm rounds it up to whole minutes. */
export function parseTimeLimit(text: string): number | undefined {
  if (/^(-1|infinite|unlimited)$/i.test(text)) return undefined;
  const [, days, clock] = /^(?:(\d{1,5})-)?(\d{1,7}(?::\d{1,7}){0,2})$/.exec(text) ?? [];
  if (!clock)
    throw new UsageError(`"${text}" is not a time such as 30 (minutes), 30:00, 4:00:00 or 2-12:00:00`);
  const parts = clock.split(":").map(Number);
  const [hours = 0, minutes = 0, seconds = 0] =
    days !== undefined || parts.length === 3 ? parts : [0, ...parts];
  return 60 * (Number(days ?? 0) * 1440 + hours * 60 + minutes + Math.ceil(seconds / 60)) || undefined;
}

/** The value of `--signal`: `[R][B]:SIGNAL[@SECONDS]`. */
export function parseSignal(text: string): { name: string; seconds: number; batchShell?: boolean } {
  const [, prefix = "", word = "", seconds = "60"] =
    /^(?:([RB]{1,2}):)?(?:SIG)?(\w+)(?:@(\d{1,5}))?$/.exec(text.toUpperCase()) ?? [];
  const name = signalOf(128 + (Number(word) || signalNumber(`SIG${word}`)));
  if (!name)
    throw new UsageError(`"${text}" is not a signal with its seconds, such as USR1@120 or B:TERM@60`);
  return { name, seconds: Number(seconds), batchShell: prefix.includes("B") || undefined };
}

/** The number of GPUs in a value such as `2` or `a100:2`. */
export function parseGpus(text: string): number {
  return text.split(",").reduce((sum, part) => sum + parseCount(part.split(":").at(-1)!, 0), 0);
}

/** The GPUs that a value of `--gres` asks for in each node, and the names of the other resources in it. */
export function parseGres(text: string): { gpus: number; others: string[] } {
  const entries = text.split(",").map((entry) => entry.replace(/^gres[:/]/, "").split(/[:=]/));
  const counts = entries.flatMap(([name, ...rest]) => {
    const last = rest.at(-1) ?? "1";
    if (name !== "gpu") return [];
    // A last part that is no number is a type, of which there is then one.
    return /^\w[\w.+-]*$/.test(last) && /\D/.test(last) ? 1 : parseCount(last, 0);
  });
  return {
    gpus: counts.reduce((sum, count) => sum + count, 0),
    others: entries.flatMap(([name = ""]) => (/^(gpu|none|)$/i.test(name) ? [] : name)),
  };
}

/** The value of `--export`. A name with no value takes the caller's. A value in quotes may hold commas. */
export function parseExport(text: string): { isAll: boolean; named: [name: string, value?: string][] } {
  const entries = text.match(/(?:"[^"]*"|'[^']*'|[^,])+/g) ?? [];
  const named = entries.flatMap((entry): [string, string?][] => {
    const [, name = "", value] = /^([^=]*)(?:=([^]*))?$/.exec(entry.replace(/^(["'])([^]*)\1$/, "$2"))!;
    return value === undefined && /^(all|none|nil)$/i.test(name) ? [] : [[name.trim(), value]];
  });
  return { isAll: entries.some((entry) => /^all$/i.test(entry)), named };
}

/** The most jobs in an array. */
const mostIndexes = 1000;

/** The indexes that a value of `--array` names, in order and without its `%`. */
export function parseIndexes(text: string): number[] {
  const indexes = new Set<number>();
  for (const range of text.replace(/^\[(.*)\]$/, "$1").split(",")) {
    const [, first, last = first, step = "1"] =
      /^(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?$/.exec(range) ?? [];
    if (!first || Number(last) < Number(first))
      throw new UsageError(`"${text}" is not a list of indexes such as 0-15, 1,3,5 or 0-30:5`);
    for (let index = Number(first); index <= Number(last); index += Number(step))
      if (indexes.add(index).size > mostIndexes)
        throw new UsageError(`an array has at most ${mostIndexes} jobs`);
  }
  return [...indexes].sort((a, b) => a - b);
}
