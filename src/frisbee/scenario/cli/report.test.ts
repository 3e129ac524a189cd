import { expect, it } from "vitest";
import { formatReport } from "./formats.ts";

const markup = '=HYPERLINK("x")</svg></pre><script>]]>&\u0001';
const at = (second) => `2027-01-01T00:00:${second}Z`;
const times = { attempts: 1, creationTime: at(10), startTime: at(14), completionTime: at(20) };

const matrix = [
  { name: "MODE", values: ["plain", markup] },
  { name: "N", values: [1, 2] },
];
const children = [
  ...["-1.5", "2", "3e0"].map((SECONDS) => ({
    ...times,
    phase: "Success",
    outputs: { SECONDS, NOTE: markup },
  })),
  { ...times, phase: "Failed", reason: "WorkloadFailed", message: `task 0 failed\n${markup}` },
];
const scenario = {
  metadata: { name: "s", namespace: "n", creationTimestamp: at(10) },
  spec: {
    actions: [
      { name: "solve", action: "MiniCluster", matrix },
      { name: "plot", action: "Call", use: ["solve"] },
    ],
  },
  status: {
    phase: "Failed",
    message: markup,
    completionTime: at(30),
    steps: [
      { name: "solve", phase: "Failed", ...times, children },
      { name: "plot", phase: "Skipped" },
    ],
  },
};

it("the page tells waiting from work, plots the numeric outputs, and keeps users' text as text", async () => {
  const page = await formatReport(scenario, "html");
  expect(page).toContain('class="wait" style="left:0.00%;width:20.00%"');
  expect(page).toContain('class="work" style="left:20.00%;width:30.00%"');
  expect(page.match(/(?<=<figcaption>)[^<]*/g)).toEqual([
    "SECONDS against MODE",
    "SECONDS against N",
    "seconds of work against MODE",
    "seconds of work against N",
  ]);
  expect([page.match(/<\/svg>/g).length, page.match(/<\/pre>/g).length]).toEqual([4, 1]);
  expect(page).not.toMatch(/<script|\b(src|href)=/);
});

it("no cell of the CSV is a formula, and numbers stay numbers", async () => {
  const [heading, first] = (await formatReport(scenario, "csv")).split("\n");
  expect(heading).toMatch(/^step,action,child,phase,.*,matrix.MODE,matrix.N,outputs.SECONDS,outputs.NOTE$/);
  expect(first).toContain(`,4,6,,,plain,1,-1.5,"'=HYPERLINK(""x"")`);
});

it("JUnit counts failures and skips, and has only characters that XML allows", async () => {
  const xml = await formatReport(scenario, "junit");
  expect(xml).toContain('tests="6" failures="2" errors="0" time="20" skipped="1"');
  for (const forbidden of ["<script", "]]>", "\u0001", "&#1;"]) expect(xml).not.toContain(forbidden);
});

it("JUnit passes on what a success says of its outputs", async () => {
  const child = { ...times, phase: "Success", message: "its outputs are lost" };
  const status = { phase: "Success", steps: [{ name: "plot", phase: "Success", children: [child] }] };
  expect(await formatReport({ ...scenario, status }, "junit")).toContain("<system-err>its outputs are lost<");
});
