/** The ranks of a set in Flux's notation, such as `0-2,5`. */
export function parseIdset(text: string): number[] {
  return Array.from(text.matchAll(/(\d+)(?:-(\d+))?/g)).flatMap(([, first, last = first]) =>
    Array.from({ length: Number(last) - Number(first) + 1 }, (_, at) => Number(first) + at),
  );
}

export function formatRange(first: number, last: number): string {
  return first === last ? String(first) : `${first}-${last}`;
}
