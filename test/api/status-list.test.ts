import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { batches } from "../../src/infinispan/api/batch.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { endedAs, hoursAgo, record } from "../support/records.ts";
import { plain } from "../support/specs.ts";
import { onTerminal } from "../support/terminal.ts";
import { until } from "../support/until.ts";

const job = plain({ command: "true" });
const call = { services: ["db"], command: ["true"] };
const running = (reason, fields) => ({ phase: "Running", reason, readyTime: hoursAgo(5), ...fields });
const queued = { phase: "Queued", reason: "Queued", waitingSince: hoursAgo(3) };

function addSweep(site, name, points, metadata) {
  const matrix = [{ name: "I", values: [...Array(points).keys()] }];
  const spec = { actions: [{ name: "run", action: "MiniCluster", matrix, minicluster: job }] };
  return (started) => {
    const steps = [{ name: "run", phase: "Running", children: started.map((phase) => ({ phase })) }];
    return record(site, scenarios, name, { ...metadata, spec, status: { phase: "Running", steps } });
  };
}

/** The rows of the table, each as its cells by their headings. */
async function rowsOf(site, ...flags) {
  const [heading, ...lines] = (await site.muster("status", ...flags)).stdout.trimEnd().split("\n");
  const columns = [...heading.matchAll(/\S+/g)];
  const cellAt = (line, at) => line.slice(columns[at].index, columns[at + 1]?.index).trimEnd();
  return lines.map((line) => Object.fromEntries(columns.map(([name], at) => [name, cellAt(line, at)])));
}

const namesOf = async (...args) => (await rowsOf(...args)).map(({ NAME }) => NAME);
const jsonNames = async (site, ...flags) =>
  JSON.parse((await site.muster("status", "-o", "json", ...flags)).stdout).items.map(
    ({ metadata }) => metadata.name,
  );

clusterTest(
  "status folds children under their parents, and its filters reach them",
  async ({ bare: site }) => {
    const metadata = { labels: { team: "cfd" }, annotations: { "muster/submitter": "ada\x1b[2J" } };
    const parent = await addSweep(site, "sweep", 1000, metadata)(Array(10).fill("Running"));
    const statuses = [
      ...[1, 2, 3, 20, 21, 22].map((hours) => endedAs("Failed", hours)),
      ...[queued, running("Running"), endedAs("Succeeded", 1), endedAs("Succeeded", 30)],
    ];
    const resources = { limits: { cpu: "2", memory: "4Gi", "nvidia.com/gpu": 1 }, requests: { cpu: "500m" } };
    for (const [index, status] of statuses.entries()) {
      const spec = plain({ command: "true", resources }, { size: index + 1 });
      await record(site, miniClusters, `p${index + 1}`, { spec, status, parent });
    }
    await record(site, miniClusters, "lone", {
      spec: job,
      status: endedAs("Failed", 2, { record: { submitter: "bo" } }),
    });
    const points = (...numbers) => numbers.map((number) => `  minicluster/p${number}`);

    const [folded, unfolded, lastNight, ofTeam, within, all, failed, either, none] = await Promise.all([
      rowsOf(site, "-o", "wide"),
      namesOf(site, "--children"),
      rowsOf(site, "-A", "--failed", "--since", "12h"),
      namesOf(site, "-l", "team!=cfd"),
      namesOf(site, "sweep", "--failed"),
      jsonNames(site),
      jsonNames(site, "--failed", "--since", "12h", "-l", "team=cfd"),
      jsonNames(site, "--failed", "--waiting", "--since", "90m"),
      site.muster("status", "-l", "absent"),
    ]);
    expect(folded.map(({ NAME }) => NAME)).toEqual([
      "minicluster/lone",
      "scenario/sweep",
      ...points(1, 2, 3, 4, 5),
      "  and 2 more",
    ]);
    expect(folded.slice(0, 3)).toMatchObject([
      { SUBMITTER: "bo", PODS: "1", CPU: "-" },
      {
        CHILDREN: "6 failed, 1 waiting, 1 working, 2 succeeded, 990 to come",
        SUBMITTER: "ada",
        PODS: "1-10",
      },
      { SUBMITTER: "ada", PODS: "1", CPU: "0.5", MEMORY: "4Gi", GPUS: "1" },
    ]);
    expect(unfolded.slice(2)).toEqual(points(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    expect(lastNight.filter(({ NAMESPACE }) => NAMESPACE === site.namespace).map(({ NAME }) => NAME)).toEqual(
      ["minicluster/lone", "scenario/sweep", ...points(1, 2, 3)],
    );
    expect(ofTeam).toEqual(["minicluster/lone"]);
    expect(within).toEqual(["scenario/sweep", ...points(1, 2, 3, 4, 5, 6)]);
    expect([all.length, failed, either]).toEqual([12, ["p1", "p2", "p3"], ["p1", "p7"]]);
    expect(none).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("No work matches") });

    const { output } = site.startMuster("status", ["-w", "--failed", "--since", "30m"]);
    await record(site, miniClusters, "late", { spec: job, status: endedAs("Failed", 0), parent });
    await until(() => output.stdout.includes("  minicluster/late"));
    expect(output.stdout).not.toContain("lone");

    const kubectl = async (...args) =>
      (await site.kubectl("get", "-o", "name", ...args)).stdout.match(/\w+$/gm);
    expect(await kubectl("muster")).toEqual(expect.arrayContaining(["lone", "p10", "sweep"]));
    expect(await kubectl("miniclusters", "--field-selector", "status.phase=Succeeded")).toEqual([
      "p10",
      "p9",
    ]);
  },
);

clusterTest("status tells waiting from working, whatever the phase is called", async ({ bare: site }) => {
  const add = (kind, name, spec, status, parent) => record(site, kind, name, { spec, status, parent });
  const condition = (type, reason) => [
    { type, reason, status: "True", message: "", lastTransitionTime: hoursAgo(2) },
  ];
  const waitingSince = hoursAgo(2);
  await add(miniClusters, "quiet", job, running("Running", { waitingSince }));
  await add(miniClusters, "lost", job, running("PodLost", { waitingSince }));
  await add(
    miniClusters,
    "over",
    job,
    running("Running", { waitingSince, conditions: condition("ResultsWaiting", "Running") }),
  );
  await add(miniClusters, "done", job, endedAs("Succeeded", 1, { readyTime: hoursAgo(4.5) }));
  const usage = { workSeconds: 7200, cpuSeconds: 1, peakMemoryBytes: 1 };
  await add(miniClusters, "fetched", job, endedAs("Succeeded", 1, { readyTime: hoursAgo(4.5), usage }));
  await add(miniClusters, "point", job, queued, await addSweep(site, "sweep", 1)(["Pending"]));
  const results = [{ target: "db", phase: "Running", startTime: hoursAgo(2) }, { target: "db" }];
  await add(calls, "paced", call, { phase: "Pending", reason: "Pending", results });
  await add(calls, "early", call, { phase: "Pending", reason: "WaitingForTarget" });
  const repeating = [
    { ...call, repeat: { cron: "@daily" } },
    { phase: "Running", reason: "Repeating" },
  ];
  await add(calls, "last-run", call, endedAs("Success", 9), await add(calls, "between", ...repeating));
  await add(calls, "this-run", call, { phase: "Running", results }, await add(calls, "busy", ...repeating));
  const connecting = {
    phase: "Running",
    startTime: hoursAgo(2),
    conditions: condition("Complete", "Connecting"),
  };
  await add(batches, "dials", { cluster: "cache", config: "version" }, connecting);
  await site.create(job, "unseen");

  const [rows, waiting] = await Promise.all([rowsOf(site), jsonNames(site, "--waiting")]);
  const shown = rows.map(({ NAME, ACTIVITY }) => [
    NAME.split("/")[1],
    ACTIVITY.replace(/ (\d+h)?\d+[ms]\w*/, " $1"),
  ]);
  expect(Object.fromEntries(shown)).toEqual({
    quiet: "working 5h",
    lost: "waiting 2h (PodLost)",
    over: "waiting 2h (ResultsWaiting)",
    done: "worked 3h",
    fetched: "worked 2h",
    unseen: "waiting  (NoOperator)",
    sweep: "waiting 3h (Queued)",
    point: "waiting 3h (Queued)",
    paced: "working 2h",
    early: "waiting  (WaitingForTarget)",
    between: "idle",
    busy: "working 2h",
    dials: "waiting 2h (Connecting)",
  });
  expect(waiting.sort()).toEqual(["dials", "early", "lost", "over", "point", "sweep", "unseen"]);
});

clusterTest("a terminal gets rows that fit, and every kind has its time", async ({ bare: site }) => {
  const results = [{ target: "db", phase: "Failed", startTime: hoursAgo(3), completionTime: hoursAgo(1) }];
  const status = endedAs("Failed", 1, { message: "a long cause ".repeat(20), results });
  await record(site, calls, "c", { spec: call, status });
  const [, row] = (await onTerminal(site, "status").end()).screen.split("\r\n");
  expect([row.length, row.at(-1)]).toEqual([100, "…"]);
  expect(await rowsOf(site, "-o", "wide")).toMatchObject([{ TIME: "2h0m", MESSAGE: status.message.trim() }]);
  expect((await site.muster("status", "-A", "c")).code).toBe(2);
});
