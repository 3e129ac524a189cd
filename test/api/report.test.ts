import { expect } from "vitest";
import { jobIdLabel } from "../../src/commands.ts";
import { ownerReferences } from "../../src/controller/ownership.ts";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { kinds } from "../../src/kinds.ts";
import { pathOf } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client } from "../support/site.ts";
import { at, batch, call, chaos, failedJob, group, repeatingCall, service } from "../support/stored-work.ts";
import { until } from "../support/until.ts";

/** These objects get their status from the test, and the API server drops whatever its schema lacks. */
function putStatus(resource, { metadata }, status) {
  return client.transport.json({
    method: "PATCH",
    path: `${pathOf(resource, metadata)}/status`,
    headers: { "Content-Type": "application/merge-patch+json" },
    body: { status },
  });
}

async function store(site, resource, { metadata: { name }, spec, status }, metadata) {
  return putStatus(resource, await site.add(resource, name, { metadata, spec }), status);
}

async function report(site, name, format) {
  const { code, stdout, stderr } = await site.muster("report", name, "-o", format);
  expect([code, stderr.replace(/.*no operator is active.*\n/, "")]).toEqual([0, ""]);
  return stdout;
}

clusterTest("a job is reported in every format, by its name or by its id", async ({ bare: site }) => {
  await store(site, miniClusters, failedJob, { labels: { [jobIdLabel]: "4711" } });
  const [json, table, csv, junit, html] = await Promise.all(
    ["json", "table", "csv", "junit", "html"].map((format, index) =>
      report(site, index ? "relax" : "4711", format),
    ),
  );
  const { usage, record, failure } = failedJob.status;
  expect(JSON.parse(json)).toMatchObject({
    ...{ kind: "MiniCluster", name: "relax", phase: "Failed", exitCode: 3, attempts: 2, workSeconds: 90 },
    ...{ usage, record, failure },
    steps: [
      { name: "mesh", phase: "Succeeded", workSeconds: 19.75 },
      { id: 1, phase: "Failed", tasks: 4 },
    ],
  });
  expect(table).toMatch(/^minicluster\/relax {2}Failed: .*\n {2}\| 80%\n {2}\| error: see the guide\n/);
  expect(table).toMatch(/used 1.56 of 2 CPUs [^]*\nstep 1 \(solve\) +Failed +40s[^]*\nSubmitted by: ada/);
  expect(csv).toMatch(
    /^name,step,phase,.*,exitCode,cpuSeconds,peakMemoryBytes\nrelax,,Failed,2,.*,3,265.5,838860800\nmesh,0,/,
  );
  expect(junit).toMatch(
    /tests="3" failures="2" errors="0"[^]*"the whole MiniCluster" time="90"><failure .*see the guide</,
  );
  expect(html).toMatch(/prefers-color-scheme: dark[^]*Memory, in MiB[^]*sha256:9f2c/);
});

clusterTest.for([
  [
    "call",
    call,
    /tests="4" failures="2" errors="0" time="2.5" skipped="1"[^]*KEYS=4411&#10;saved 4411 keys[^]*see the guide</,
  ],
  [
    "batch",
    batch,
    /tests="1" failures="1"[^]*time="6"><failure message="line 2 failed" type="CommandFailed">.*the cache a exists</,
  ],
  ["service", service, /tests="1" failures="1"[^]*main exited with 1&#10;80%/],
  ["chaos", chaos, /tests="1" failures="0" errors="0" time="6"/],
  ["cluster", group, /tests="3" failures="0" errors="0" time="5"[^]*"pool-2".*a tolerated failure/],
  ["cascade", group, /"pool-1" time="2"[^]*the whole Cascade/],
])(
  "a %s is reported with its parts, and with the output of what failed",
  async ([name, object, expected], { bare: site }) => {
    await store(site, kinds.find((kind) => kind.name === name).api.resource, object);
    expect(await report(site, `${name}/${object.metadata.name}`, "junit")).toMatch(expected);
  },
);

clusterTest(
  "a parent is reported by its runs, and by what those that still exist say",
  async ({ bare: site }) => {
    const parent = await store(site, calls, repeatingCall);
    await store(
      site,
      calls,
      { ...call, metadata: { name: "nightly-2" } },
      { ownerReferences: ownerReferences(calls, parent) },
    );
    await store(site, calls, { ...call, metadata: { name: "nightly-3" } });
    const [json, junit] = await Promise.all(
      ["json", "junit"].map((format) => report(site, "nightly", format)),
    );
    expect(JSON.parse(json).runs).toMatchObject([
      { name: "nightly-1", phase: "Success" },
      { name: "nightly-2", phase: "Failed", workSeconds: 2.5, output: expect.stringContaining("the guide") },
      { name: "nightly-3", phase: "Success" },
    ]);
    expect(junit).toContain('tests="3" failures="1" errors="0"');
  },
);

clusterTest(
  "a Scenario keeps what a child used, and counts only its last attempt as its work",
  async ({ bareStage: site }) => {
    site.controllers = ["scenario"];
    await site.startOperator();
    await site.scenario([site.jobStep("run", "true")]);
    const child = await until(() => site.get(miniClusters, "s-run"));
    await putStatus(miniClusters, child, failedJob.status);
    const { steps } = await site.outcome("s", scenarios);
    expect(steps[0].children).toMatchObject([
      { startTime: at(70), workSeconds: 60, cpuSeconds: 265.5, peakMemoryBytes: 800 * 2 ** 20 },
    ]);
  },
);
