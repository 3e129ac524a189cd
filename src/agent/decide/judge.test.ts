import { expect, it } from "vitest";
import { Judge } from "./judge.ts";

/** What each line of a conversation that is not the judge's own stands for. Each pod has one task, with the pod's rank. */
const phrases = [
  [
    /^c-(\d) has started its task$/,
    (rank) => [{ type: "started", id: 1, kind: "task", numbers: { task: rank, tasks: 2 } }],
  ],
  [/^c-(\d) has started an? (\w+)$/, (_, kind) => [{ type: "started", id: 2, kind }]],
  [
    /^c-(\d) ends with (\d+)(?:, stopped by (\w+))?$/,
    (_, code, cause = "own") => [
      { type: "ended", id: 1, code: Number(code), cause, at: 0 },
      { type: "closed", id: 1 },
    ],
  ],
  [
    /^c-(\d) sees its watched task end with (\d+) after (\d+) ms$/,
    (task, code, at) => [
      { type: "watched", task, tasks: 2 },
      { type: "watched", task, ending: { code: Number(code), cause: "own", at: Number(at) } },
    ],
  ],
  [
    /^c-(\d) sees its script end with (\d+)$/,
    (_, code) => [
      { type: "ended", id: 2, code: Number(code), cause: "own", at: 0 },
      { type: "closed", id: 2 },
    ],
  ],
  [/^c-(\d) says (.+)$/, (_, words) => words.split(", ").map((type) => ({ type }))],
];

function eventsOf(line) {
  const [, rank, type] = /^c-(\d) is (leaving|gone)$/.exec(line) ?? [];
  if (type) return [{ type, rank: Number(rank) }];
  if (line.startsWith("the launcher wants")) return [{ type: "daemon", rank: Number(line.at(-1)), step: {} }];
  if (/pass/.test(line)) return [{ type: "tick" }];
  const [pattern, events] = phrases.find(([each]) => each.test(line));
  const [, speaker, ...words] = pattern.exec(line);
  return events(Number(speaker), ...words).map((event) => ({ type: "event", rank: Number(speaker), event }));
}

/** Plays the other lines of a conversation to a judge of two pods, which must answer with just those that begin with `>`. */
function converse(text, { launchers = 0, ...rules } = {}) {
  const members = [0, 1].map((rank) => ({ rank, pod: `c-${rank}`, node: "node" }));
  const judge = new Judge({ mode: "submit", isElastic: false, ...rules }, members, launchers, 0);
  const lines = text.trim().split(/\n */);
  let now = 0;
  const played = lines.flatMap((line) => {
    if (line.startsWith(">")) return [];
    now += 1000 * Number(/^(\d+) s pass/.exec(line)?.[1] ?? 0);
    const dispatches = eventsOf(line).flatMap((event) => judge.handle(event, now));
    const orders = dispatches.map(({ rank, order }) => `${order.type} c-${rank}`).join(", ");
    const { outcome, report } = judge.verdict ?? {};
    const verdict = [outcome, report?.message ?? report?.pod].filter(Boolean).join(": ");
    return [line, ...[orders, verdict].filter(Boolean).map((answer) => `> ${answer}`)];
  });
  expect(played).toEqual(lines);
}

it("a task that ends early leaves the other to finish", () =>
  converse(`
    c-0 has started its task
    c-0 ends with 0
    c-1 has started its task
    600 s pass
    c-1 ends with 0
    > success`));

it("the first task to fail is blamed, and the others get five seconds", () =>
  converse(`
    c-0 has started its task
    c-1 has started its task
    c-1 ends with 3
    > stop c-0, stop c-1
    c-0 says stopping
    c-1 says stopping, stopped
    5 s pass
    1 s pass
    > kill c-0, kill c-1
    c-0 ends with 137, stopped by lead
    c-0 says stopped
    > clear c-0, clear c-1
    c-0 says cleared
    c-1 says cleared
    > failure: task 1 in pod c-1 exited with 3`));

it("a failure waits for a silent pod, and is a loss if that pod has gone", () =>
  converse(`
    c-0 has started its task
    c-1 has started its task
    c-0 ends with 1
    > stop c-0, stop c-1
    c-0 says stopping, stopped
    600 s pass
    c-1 is gone
    > clear c-0
    c-0 says cleared
    > lost: c-1`));

it("tasks that are stopped have not succeeded, although they exit with 0, and keep all of their time", () =>
  converse(`
    c-0 has started its task
    c-1 has started its task
    c-1 is leaving
    > stop c-0, stop c-1
    c-0 says stopping
    c-1 says stopping
    20 s pass
    c-0 ends with 0, stopped by lead
    c-1 ends with 0, stopped by leaving
    c-0 says stopped
    c-1 is gone
    > clear c-0
    c-0 says cleared
    > lost: c-1`));

it("a pod that goes before it has started the daemon that a script asked for is a loss", () =>
  converse(
    `
    c-0 has started a script
    the launcher wants a daemon in c-1
    > step c-1
    c-1 is gone
    > stop c-0, stop c-1
    c-0 says stopping, stopped
    > clear c-0
    c-0 says cleared
    > lost: c-1`,
    { mode: "launcher" },
  ));

it("a task that Open MPI ends for another's failure is not blamed, although its end is noted first", () =>
  converse(
    `
    c-0 has started a script
    c-1 sees its watched task end with 14 after 1 ms
    c-0 sees its watched task end with 3 after 2 ms
    c-0 sees its script end with 14
    > stop c-0, stop c-1
    c-0 says stopping, stopped
    c-1 says stopping, stopped
    > clear c-0, clear c-1
    c-0 says cleared
    c-1 says cleared
    > failure: task 0 in pod c-0 exited with 3`,
    { mode: "launcher" },
  ));

it("work that has succeeded ends, although its launcher hangs and a node is lost", () =>
  converse(
    `
    c-0 has started a launcher
    c-0 has started its task
    c-1 has started its task
    c-0 ends with 0
    c-1 ends with 0
    31 s pass
    > stop c-0, stop c-1
    c-0 says stopping, stopped
    11 s pass
    > clear c-0, clear c-1
    c-0 says cleared
    11 s pass
    > success`,
    { launchers: 1 },
  ));
