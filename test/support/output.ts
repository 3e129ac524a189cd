import { manifest } from "./specs.ts";

/** What `seq FROM TO` prints. */
export function numbers(from, to) {
  return Array.from({ length: to - from + 1 }, (_, index) => `${from + index}\n`).join("");
}

/** A shell line that waits for a file in the shared folder. */
export const waitFor = (name) => `until [ -e /shared/${name} ]; do sleep 0.1; done`;

export function startRun(site, spec, ...flags) {
  return site.startMuster("run", ["-", ...flags], JSON.stringify(manifest(spec)));
}

/** Where two long texts first differ, since a whole diff of them would take minutes. It is unset if they are the same. */
export function firstDifference(actual, expected) {
  if (actual === expected) return undefined;
  let at = 0;
  while (actual[at] === expected[at]) at++;
  const around = (text) => text.slice(Math.max(0, at - 30), at + 30);
  return { at, actual: around(actual), expected: around(expected) };
}
