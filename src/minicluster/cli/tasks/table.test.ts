import { expect, it } from "vitest";
import { describeTasks } from "./table.ts";

const surveyOf = (length, fieldsOf) => ({
  silentPods: ["c-9"],
  tasks: Array.from({ length }, (_, task) => ({
    ...{ task, pod: "c-0-abcde", rank: 0, program: "solver", state: "running", cpu: 1, memoryBytes: 2 ** 20 },
    ...{ lines: 1, silentSeconds: 1, lastLine: "step 1", ...fieldsOf(task) },
  })),
});

it.for([5, 12, 24, 60])(
  "the table fits %i lines and 79 columns, however many tasks and jobs differ",
  (lines) => {
    const survey = surveyOf(1000, (task) => ({
      job: `${task % 40}`,
      state: task % 7 ? "running" : "stopped",
      lastLine: "漢".repeat(90),
    }));
    const shown = describeTasks("c", survey, { lines, columns: 79 });
    expect(shown.length).toBeLessThanOrEqual(lines);
    expect(shown.filter((line) => line.replaceAll("漢", "..").length > 79)).toEqual([]);
    expect(shown[2]).toMatch(/^\* \d+ +\d+ +0 +stopped +100%/);
  },
);

it("a task's text cannot steer the terminal, and a silent pod is named", () => {
  const survey = surveyOf(2, () => ({ lastLine: "a\u009b2Jb\x1b]0;title\x07\u0085c" }));
  const text = describeTasks("c", survey, { lines: 24, columns: 200 }).join(" ");
  expect(text).not.toMatch(/\p{Cc}/u);
  expect(text).toMatch(/1s +ab.c .*pod c-9 did not answer/);
});

it("a small terminal keeps the tasks that differ, says how many it cannot, and cuts no heading", () => {
  const states = { 3: "stopped", 7: "sleeping", 12: "disk wait" };
  const survey = { ...surveyOf(16, (task) => ({ state: states[task] ?? "running" })), silentPods: [] };
  const [small, tiny] = [11, 7].map((lines) => describeTasks("c", survey, { lines, columns: 49 }));
  expect(small.filter((line) => line.startsWith("*"))).toHaveLength(6);
  expect(tiny.at(-1)).toMatch(/^1 more differs/);
  expect(small[1]).toMatch(/ (CPU|MEMORY)$/);
});
