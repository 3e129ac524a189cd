import { expect, it } from "vitest";
import { findDifferences, summarize } from "./differences.ts";
import { cutAtMpi, describeStacks } from "./stacks.ts";

const usual = { state: "running", cpu: 1, memoryBytes: 2 ** 30, lines: 100, silentSeconds: 1 };
const asleep = (waitsIn, waitsOn) => ({ state: "sleeping", cpu: 0, waitsIn, waitsOn });
const ended = { state: "ended", exitCode: 0 };

/** A job whose tasks all have the fields of `most`, but for those that `odd` has by number. */
const jobOf = (odd, most, length = 16) =>
  Array.from({ length }, (_, task) => ({ task, pod: `c-${task >> 2}`, ...usual, ...most, ...odd[task] }));
const reasonsIn = (tasks) => [...findDifferences(tasks)].map(([{ task }, reason]) => `${task}: ${reason}`);

it.for([
  [{ state: "disk wait", waitsIn: "read", waitsOn: "/data/a" }, {}, "in disk wait (read on /data/a)"],
  [asleep("read", "a pipe"), asleep("read", "a socket"), "sleeping in read on a pipe"],
  [asleep(), {}, "sleeping"],
  [{ waitsIn: undefined }, asleep("futex"), "running"],
  [{ cpu: 0.1 }, {}, "using far less CPU than most"],
  [{ cpu: 4 }, {}, "using far more CPU than most"],
  [{ memoryBytes: 2 ** 32 }, {}, "using far more memory than most"],
  [{ silentSeconds: 60 }, {}, "silent far longer than most"],
  [ended, {}, "ended with 0"],
  [{}, ended, "still running after others have ended"],
])("a task with %j among others with %j is %s", ([odd, most, reason]) => {
  expect(reasonsIn(jobOf({ 6: { ...usual, ...odd } }, most))).toEqual([`6: ${reason}`]);
});

it.for([
  [
    "only task 0 prints",
    jobOf({ 0: { lines: 5000, silentSeconds: 90 } }, { lines: 0, silentSeconds: undefined }),
  ],
  ["each reads a file of its own", jobOf({ 1: asleep("read", "/b") }, asleep("read", "/a"))],
  ["one was not caught in its wait", jobOf({ 1: asleep(), 2: asleep("wait") }, asleep("poll"))],
  [
    "small figures vary",
    jobOf({ 1: { cpu: 0.12, memoryBytes: 9e7, lines: 0 } }, { cpu: 0.02, memoryBytes: 1e7, lines: 3 }),
  ],
  ["one was not caught in its code", jobOf({ 1: { runsIn: undefined } }, { runsIn: "MPI" })],
  ["there is no majority", jobOf({ 1: asleep("futex") }, {}, 2)],
  [
    "another job is unlike it",
    [...jobOf({}, { job: "0" }), ...jobOf({}, { job: "1", ...asleep("poll") }, 2)],
  ],
])("no task differs where %s", ([, tasks]) => expect(reasonsIn(tasks)).toEqual([]));

it("a task that computes differs, in however many ways the others wait for it", () => {
  const odd = {
    0: asleep("read", "a socket"),
    1: asleep("poll"),
    2: { runsIn: "solver" },
    3: { runsIn: "MPI" },
  };
  expect(reasonsIn(jobOf(odd, {}, 4))).toEqual(["2: computing in solver"]);
});

it("a summary names the rarest difference first, or else what all are doing", () => {
  const odd = { 1: asleep("futex"), 2: asleep("futex"), 9: { state: "stopped" } };
  expect([jobOf(odd), jobOf({}, { runsIn: "MPI" })].map((tasks) => summarize({ tasks }))).toEqual([
    "task 9 in pod c-2 is stopped; 2 tasks (1-2) in pod c-0 are sleeping in futex",
    "16 tasks (0-15) in 4 pods are spinning in MPI",
  ]);
});

it("stacks are cut at the outermost call of MPI, and a short list keeps the largest group", () => {
  const stack = (names) => ({ stack: cutAtMpi(names.split(" ").map((name) => ({ name }))) });
  const odd = {
    1: stack("a main"),
    2: stack("b main"),
    3: stack("c main"),
    4: stack("poll PMPI_Barrier main"),
  };
  expect(describeStacks(jobOf(odd, stack("PMPI_Wait MPI_Barrier main")), 2).flat()).toEqual([
    ...["task 1 in pod c-0: running", "    a", "    main"],
    ...["13 tasks (0,4-15) in 4 pods: running", "    MPI_Barrier", "    main"],
    "and 2 more elsewhere",
  ]);
});
