import { expect, test } from "vitest";
import { chart } from "./chart.js";
import { report } from "./report.js";

const rowOf = (samples) => report(samples).split("\n")[2];

test("a row has medians, ranges, and a verdict for each contender that ran", () => {
  expect(rowOf({ "children of 1,000": { Muster: [30, 10, 20], peer: [100], floor: [12, 14] } })).toBe(
    "| Children of 1,000 (s) | 20 (10–30) | peer 100<br>floor 13 (12–14) | " +
      "peer ÷ Muster = 5.00, at least 5: met<br>floor ÷ Muster = 0.65, at least 0.7: **missed** |",
  );
});

test("a target can be a multiple of another measure", () => {
  const samples = { "complete under MPICH": { Muster: [7] }, "bare Job, 4 pods": { floor: [4] } };
  expect(rowOf(samples)).toContain("1.75 × floor, at most 1.5: **missed**");
});

test("a target of none is missed by a single round", () => {
  expect(rowOf({ "writes after a restart": { Muster: [0, 0, 1] } })).toContain("**missed**");
  expect(rowOf({ "writes after a restart": { Muster: [0, 0, 0] } })).toContain(": met");
});

test("the chart's bars are in proportion", () => {
  const svg = chart({ "300 commands": { Muster: [5], kubectl: [20] } });
  expect([...svg.matchAll(/width="(\d+)" height="15"/g)].map(([, width]) => width)).toEqual(["105", "420"]);
});
