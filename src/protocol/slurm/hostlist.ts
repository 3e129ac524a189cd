import { UsageError } from "./options.ts";

/** Slurm's short forms for lists of hosts and of numbers. */

const mostHosts = 65_536;

function expandRanges(ranges: string): string[] {
  return ranges.split(",").flatMap((range) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
    const length = Number(last) - Number(first) + 1;
    if (!(length > 0 && length <= mostHosts)) throw new UsageError(`Invalid range: \`${range}'`);
    return Array.from({ length }, (_, at) => String(Number(first) + at).padStart(first!.length, "0"));
  });
}

function expandName(name: string): string[] {
  const [, start, ranges, rest] = /^([^[]*)\[([^\]]*)\](.*)$/.exec(name) ?? [];
  if (ranges === undefined) return [name];
  const [numbers, ends] = [expandRanges(ranges), expandName(rest!)];
  if (numbers.length * ends.length > mostHosts) throw new UsageError(`Too many hosts in \`${name}'`);
  return numbers.flatMap((number) => ends.map((end) => `${start}${number}${end}`));
}

/** The hosts of a list such as `gpu[1,3-4],login`. It throws a `UsageError`. */
export function expandHosts(list: string): string[] {
  return (list.match(/(?:\[[^\]]*\]|[^,\s])+/g) ?? []).flatMap(expandName);
}

/** Joins numbers that follow each other, as in `1-3,5`. Those with leading zeros keep their width. */
export function formatRanges(numbers: (string | number)[]): string {
  const ranges: [string, string][] = [];
  for (const number of numbers.map(String)) {
    const last = ranges.at(-1);
    if (last && String(Number(last[1]) + 1).padStart(last[0].length, "0") === number) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join();
}

/** The reverse of `expandHosts`. It keeps the order. */
export function compressHosts(hosts: string[]): string {
  const groups: { start: string; numbers: string[] }[] = [];
  for (const host of hosts) {
    const [, start = "", number = ""] = /^(.*?)(\d*)$/s.exec(host)!;
    const last = groups.at(-1);
    if (number && last?.start === start && last.numbers[0]) last.numbers.push(number);
    else groups.push({ start, numbers: [number] });
  }
  return groups
    .map(({ start, numbers }) =>
      numbers.length > 1 ? `${start}[${formatRanges(numbers)}]` : start + numbers[0],
    )
    .join();
}

/** A count for each node, as in `2(x3),1`. */
export function formatCounts(counts: number[]): string {
  const runs: [count: number, times: number][] = [];
  for (const count of counts) {
    const last = runs.at(-1);
    if (last?.[0] === count) last[1]++;
    else runs.push([count, 1]);
  }
  return runs.map(([count, times]) => (times > 1 ? `${count}(x${times})` : count)).join();
}
