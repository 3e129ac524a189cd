import type { Part } from "../report.ts";

/** Long values of a matrix, such as images and paths, are shown by the words in which they differ. */

const longestWhole = 24;

function sharedLength(lists: string[][]): number {
  const [first = []] = lists;
  // Each value keeps at least one word.
  const most = Math.min(...lists.map(({ length }) => length)) - 1;
  const differing = first.findIndex((word, index) => lists.some((list) => list[index] !== word));
  return Math.max(0, differing < 0 ? most : Math.min(differing, most));
}

/** Replaces a long start or end that all of the values share with an ellipsis. They stay distinct. */
export function shortNames(values: string[]): string[] {
  if (values.length < 2 || values.every(({ length }) => length <= longestWhole)) return values;
  // A version such as 1.2.3 is one word.
  const lists = values.map((value) => value.split(/(?<=[/:@=,_\s-])/));
  const start = sharedLength(lists);
  const end = sharedLength(lists.map((list) => list.slice(start).reverse()));
  const elided = (words: string[]): string => (words.join("").length > 8 ? "…" : words.join(""));
  return lists.map((list) => {
    const stop = list.length - end;
    return elided(list.slice(0, start)) + list.slice(start, stop).join("") + elided(list.slice(stop));
  });
}

/** Each variable of a matrix, with its values in order. */
export function variablesOf(points: Part[]): [string, string[]][] {
  return Object.keys(points[0]?.matrix ?? {}).map((name) => [
    name,
    [...new Set(points.map(({ matrix }) => matrix?.[name] ?? ""))],
  ]);
}

export function withShortNames(points: Part[]): Part[] {
  const variables = variablesOf(points).map(([name, values]) => ({
    name,
    values,
    short: shortNames(values),
  }));
  return points.map((point) => ({
    ...point,
    matrix: Object.fromEntries(
      variables.map(({ name, values, short }) => [name, short[values.indexOf(point.matrix?.[name] ?? "")]!]),
    ),
  }));
}
