import { expect, test } from "vitest";
import { chart } from "./chart.ts";
import { report } from "./report.ts";

const rowOf = (samples) => report(samples).split("\n")[2];

test("a row has medians, ranges, and a ratio for each subject that was measured", () => {
  expect(rowOf({ "children of 1,000": { Muster: [30, 10, 20], peer: [100], floor: [12, 14] } })).toBe(
    "| Children of 1,000 (s) | 20 (10–30) | peer 100<br>floor 13 (12–14) | " +
      "peer ÷ Muster = 5.00<br>floor ÷ Muster = 0.65 |",
  );
});

test("a figure can be a multiple of another measure", () => {
  const samples = { "complete under MPICH": { Muster: [7] }, "bare Job, 4 pods": { floor: [4] } };
  expect(rowOf(samples)).toBe("| Complete under MPICH (s) | 7 |  | 1.75 × floor |");
});

test("a figure is also given as a multiple of the baseline's", () => {
  expect(rowOf({ validate: { floor: [50], Muster: [150], baseline: [200] } })).toBe(
    "| Validate (ms) | 150 | floor 50<br>baseline 200 | 3.00 × floor<br>0.75 × baseline |",
  );
});

test("a baseline of zero gives no ratio, and the range shows a single round that differs", () => {
  expect(rowOf({ "writes after a restart": { Muster: [0, 0, 1], baseline: [0, 0, 0] } })).toBe(
    "| Writes after a restart | 0 (0–1) | baseline 0 |  |",
  );
});

test("the chart's bars are in proportion", () => {
  const svg = chart({ "children of 1,000": { Muster: [5], peer: [20] } });
  expect([...svg.matchAll(/width="(\d+)" height="15"/g)].map(([, width]) => width)).toEqual(["105", "420"]);
});
