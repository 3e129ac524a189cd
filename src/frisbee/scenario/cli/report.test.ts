import { expect, it } from "vitest";
import { reportText } from "../../../../test/support/reports.ts";
import { coloured, failure, giving, scalingStudy, sweep } from "../../../../test/support/stored-work.ts";
import { drawResults } from "./graph.ts";

const formatReport = (object, format) => reportText("scenario", object, format);
const stepOf = async (object) => JSON.parse(await formatReport(object, "json")).steps[0];
const ratiosOf = async (object) =>
  (await stepOf(object)).children.map(({ speedUp, efficiency }) => [speedUp, efficiency]);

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

it("the page plots the numeric outputs, and keeps users' text as text", async () => {
  const page = await formatReport(scenario, "html");
  expect(page.match(/(?<=<figcaption>)[^<]*/g)).toEqual([
    "SECONDS against MODE",
    "SECONDS against N",
    "Seconds of work against MODE",
    "Seconds of work against N",
  ]);
  expect(page.match(/<\/pre>/g)).toHaveLength(1);
  expect(page).not.toContain('("x")');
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

it("the JSON and the CSV keep the fields that scripts read", async () => {
  const whole = {
    creationTime: at(10),
    startTime: at(10),
    completionTime: at(30),
    waitSeconds: 0,
    workSeconds: 20,
  };
  const timing = {
    creationTime: at(10),
    startTime: at(14),
    completionTime: at(20),
    waitSeconds: 4,
    workSeconds: 6,
  };
  const report = JSON.parse(await formatReport(scenario, "json"));
  expect(report).toMatchObject({
    name: "s",
    namespace: "n",
    phase: "Failed",
    message: markup,
    warnings: [],
    ...whole,
  });
  expect(report.steps).toMatchObject([
    { name: "solve", action: "MiniCluster", phase: "Failed", after: [], ...timing },
    { name: "plot", phase: "Skipped", after: ["solve"], children: [{ name: "plot", attempts: 0 }] },
  ]);
  expect(report.steps[0].children[0]).toEqual({
    ...{ name: "s-solve-1", phase: "Success", attempts: 1, ...timing },
    ...{ matrix: { MODE: "plain", N: "1" }, outputs: { SECONDS: "-1.5", NOTE: markup } },
  });
  expect(await formatReport(scalingStudy, "csv")).toMatch(
    /^step,action,child,phase,attempts,creationTime,startTime,completionTime,waitSeconds,workSeconds,reason,message,matrix.MESH,matrix.PODS,cpuSeconds,peakMemoryBytes,speedUp,efficiency\n/,
  );
});

it("speed-up is against the smallest size that succeeded, for each combination of the other variables", async () => {
  const study = sweep({ PODS: { field: "size", values: [4, 1, 2] }, MESH: ["a", "b"] }, (pods, mesh) =>
    mesh === "b" && pods === 1 ? failure : { workSeconds: { 1: 0.8, 2: 0.5, 4: 0.25 }[pods] },
  );
  expect(await ratiosOf(study)).toEqual([
    [3.2, 0.8],
    [2, 1],
    [1, 1],
    [undefined, undefined],
    [1.6, 0.8],
    [1, 1],
  ]);
  expect(await formatReport(study, "csv")).toMatch(/,0\.25,,,4,a,3\.2,0\.8\n/);
  const table =
    /MESH +PODS +WORK +SPEED-UP +EFFICIENCY\na +1 +0.800s +1.00 +100%\na +2 +0.500s +1.60 +80%\n.*\nb +1 +Failed\n/;
  expect(await formatReport(study, "table")).toMatch(table);
  expect(drawResults(study, 0)).toMatch(table);
});

it.each([
  ["tasks", { field: "tasks", values: [2, 8] }, {}, 0.5],
  [
    "tasks, of which 1 is one for each pod",
    { field: "tasks", values: [1, 8] },
    { runtime: "plain", size: 4 },
    1,
  ],
  [
    "pods, with tasks that follow them",
    { field: "size", values: [1, 2], linked: [{ field: "tasks", values: [8, 16] }] },
    {},
    1,
  ],
  ["another field", { field: "backoffLimit", values: [1, 2] }, {}, undefined],
  ["no field", [1, 2], {}, undefined],
])("the efficiency of a sweep over %s", async (_, variable, spec, efficiency) => {
  const seconds = [3, 1.5];
  const study = sweep({ N: variable }, () => ({ workSeconds: seconds.shift() }), spec);
  expect((await ratiosOf(study))[1][1]).toBe(efficiency);
});

it("a study that was stored with whole seconds says so, and divides by no zero", async () => {
  const study = sweep({ N: { field: "size", values: [1, 2, 4] } }, () => ({ workSeconds: undefined }));
  const last = study.status.steps[0].children[2];
  last.completionTime = last.startTime;
  expect(await ratiosOf(study)).toEqual([
    [1, 1],
    [1, 0.5],
    [undefined, undefined],
  ]);
  for (const format of ["table", "html"])
    expect(await formatReport(study, format)).toContain("in whole seconds");
});

it("a step's work leaves out the waits between its points, and after them", async () => {
  expect((await stepOf(sweep({ N: [1, 2, 3] }, () => ({ workSeconds: 1.25 })))).workSeconds).toBe(3.75);
});

it.each(["table", "csv", "junit", "html"])("colour codes are left out of the format %s", async (format) => {
  const study = sweep({ N: [1] }, () => ({
    ...failure,
    message: coloured.split("\n")[1],
    ...giving({ A: "\x1b[32mok\x1b[0m" }),
  }));
  const text = await formatReport(study, format);
  expect(text).toContain("error: see the guide");
  expect(text).not.toMatch(/\ufffd|\[\d+(;\d+)?m|example\.com/);
});

it("a sweep's report says which command made it", async () => {
  const annotations = { "muster/command": '["submit","--pods=1,2","--","lmp"]', "muster/submitter": "ada" };
  const study = { ...scalingStudy, metadata: { ...scalingStudy.metadata, annotations } };
  expect(await formatReport(study, "table")).toMatch(
    /Command: muster submit --pods=1,2 -- lmp\nSubmitted by: ada$/,
  );
});

it("the table tells a failure that was tolerated from one that was not", async () => {
  const steps = scenario.status.steps.map((step) => ({ ...step, phase: "Success" }));
  expect(await formatReport(scenario, "table")).not.toContain("tolerated");
  expect(await formatReport({ ...scenario, status: { phase: "Success", steps } }, "table")).toContain(
    "Failed (tolerated)",
  );
});
