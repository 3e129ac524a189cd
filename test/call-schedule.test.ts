import { expect } from "vitest";
import { calls } from "../src/frisbee/call/api/call.ts";
import { clusterTest } from "./support/fixtures.ts";
import { onDb, onWeb } from "./support/frisbee-site.ts";
import { startPrometheus } from "./support/prometheus.ts";
import { untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

const metrics = "avg() of query(summary/184/transmit, 1m, now) is withinrange(4, 88) for (1m) every(30s)";
const starts = ({ results }) => results.map(({ startTime }) => Date.parse(startTime));

/** The most jobs that were running at once. */
function peak({ results }) {
  return Math.max(
    ...results.map(
      ({ startTime: at }) => results.filter((job) => job.startTime <= at && at < job.completionTime).length,
    ),
  );
}

clusterTest("sequential, concurrency, cron and a timeline each pace the jobs", async ({ frisbee }) => {
  await frisbee.service();
  await frisbee.finish(onDb(1, "true"), "warm");
  const timeline = { total: "4s", distribution: { name: "uniform" } };
  const [sequential, limited, cron, timed] = await Promise.all([
    frisbee.finish(onDb(3, "sleep 0.2", { schedule: { sequential: true } }), "a"),
    frisbee.finish(onDb(5, "sleep 2", { concurrency: 2 }), "b"),
    frisbee.finish(
      onDb(2, "echo >>/shared/c; until [ $(wc -l </shared/c) = 2 ]; do sleep 0.2; done", {
        schedule: { cron: "@every 2s", sequential: false },
      }),
      "c",
    ),
    frisbee.finish(onDb(2, "true", { schedule: { timeline } }), "d"),
  ]);
  expect([sequential, limited, cron, timed].map(({ phase, results }) => [phase, results.length])).toEqual([
    ["Success", 3],
    ["Success", 5],
    ["Success", 2],
    ["Success", 2],
  ]);
  expect([sequential, limited, cron].map(peak)).toEqual([1, 2, 2]);
  const createdAt = async (name) => Date.parse((await frisbee.get(calls, name)).metadata.creationTimestamp);
  expect(starts(cron)[0]).toBeGreaterThanOrEqual((await createdAt("c")) + 2000);
  expect(starts(cron)[1]).toBeGreaterThanOrEqual((await createdAt("c")) + 4000);
  const origin = await createdAt("d");
  const points = timed.expectedTimeline.map((point) => Date.parse(point));
  expect(points).toEqual([origin + 2000, origin + 4000]);
  expect(starts(timed).every((start, index) => start >= points[index])).toBe(true);
});

clusterTest("an event on the jobs' state gates each start", async ({ frisbee }) => {
  await frisbee.service();
  await frisbee.call(onDb(4, untilGo, { schedule: { event: { state: "{{.NumRunningJobs}} < 2" } } }));
  await frisbee.says(/^Scheduled jobs: '2\/4'; spec.schedule.event.state is false$/);
  frisbee.write("go");
  expect(peak(await frisbee.outcome())).toBe(2);
  await frisbee.call(onDb(2, "true", { schedule: { event: { state: '{{.IsFailed "d-1"}}' } } }), "d");
  await frisbee.says(/'0\/2'.*no job runs that could change it/, "d");
});

clusterTest("suspendWhen ends the Call whether it holds at once, later or never", async ({ frisbee }) => {
  await frisbee.service();
  const stopping = (state, line = "true") =>
    onDb(4, line, { schedule: { sequential: true }, suspendWhen: { state } });
  const [atOnce, later, never, failing] = await Promise.all([
    frisbee.finish(stopping("{{.NumFailedJobs}} == 0"), "a"),
    frisbee.finish(stopping("{{.NumSuccessfulJobs}} >= 2"), "b"),
    frisbee.finish(stopping("{{.NumSuccessfulJobs}} > 4"), "c"),
    frisbee.finish(stopping("{{.NumSuccessfulJobs}} > 4", "false"), "d"),
  ]);
  expect(atOnce).toMatchObject({ phase: "Success", scheduledJobs: -1 });
  expect(later).toMatchObject({
    phase: "Success",
    scheduledJobs: 1,
    message: "suspendWhen has held; 2 of 4 jobs succeeded",
  });
  expect(later.conditions[0]).toMatchObject({ type: "AllJobsAreScheduled", reason: "UntilCondition" });
  expect(never).toMatchObject({ phase: "Failed", reason: "MaxInstancesReached", scheduledJobs: 3 });
  expect(failing).toMatchObject({ reason: "AtLeastOneJobHasFailed", scheduledJobs: 0 });
});

clusterTest(
  "a metrics condition holds while its alert fires, and says when nothing has answered",
  async ({ frisbee }) => {
    await frisbee.service();
    await frisbee.call(onDb(2, "true", { schedule: { event: { metrics } } }));
    await frisbee.says(/'0\/2'.*nothing has answered it.*alert.frisbee.dev/);
    await frisbee.alert("ok");
    await frisbee.says(/'0\/2'.*its alert is ok/);
    await frisbee.alert("exploding");
    await frisbee.says(/'0\/2'.*"exploding", not alerting or ok/);
    await frisbee.alert("alerting", { timestamp: "noon" });
    await frisbee.says(/'0\/2'.*not an RFC 3339 time/);
    await frisbee.alert("alerting");
    expect((await frisbee.outcome()).phase).toBe("Success");
  },
);

clusterTest("two metrics conditions each have their own annotations", async ({ frisbee }) => {
  await frisbee.service();
  await frisbee.call(
    onDb(3, untilGo, { concurrency: 1, schedule: { event: { metrics } }, suspendWhen: { metrics } }),
  );
  await frisbee.alert("alerting");
  expect((await frisbee.says(/'0\/3'.*suspendwhen.alert.frisbee.dev.*event.alert.frisbee.dev/)).reason).toBe(
    "SpawnUntilEvent",
  );
  await frisbee.alert("alerting", {}, "event.");
  await frisbee.says(/'1\/3'/);
  await frisbee.alert("alerting", {}, "suspendwhen.");
  expect(await frisbee.says(/suspendWhen has held/)).toMatchObject({
    phase: "Running",
    reason: "UntilCondition",
  });
  frisbee.write("go");
  expect(await frisbee.outcome()).toMatchObject({ phase: "Success", scheduledJobs: 0 });
});

clusterTest(
  "promql is answered by a real Prometheus, which only the operator names",
  async ({ frisbee, onTestFinished }) => {
    await frisbee.service();
    const waitingFor = (promql) => onDb(2, "echo >>/shared/ran", { schedule: { event: { promql } } });
    expect((await frisbee.finish(waitingFor("up"), "unnamed")).message).toMatch(
      /^spec.schedule.event.promql: .*--prometheus-url/,
    );
    const prometheus = await startPrometheus(frisbee.folder);
    onTestFinished(prometheus.stop);
    await frisbee.killOperator();
    await frisbee.startOperator("--prometheus-url", prometheus.url);
    expect((await frisbee.finish(waitingFor("load >"), "wrong")).message).toMatch(
      /^spec.schedule.event.promql: .*parse error/,
    );
    expect((await frisbee.finish(waitingFor("load[1m]"), "range")).message).toMatch(/gives a matrix/);
    await frisbee.call(waitingFor("load > 5"));
    await frisbee.call(
      onDb(3, untilGo, { concurrency: 1, suspendWhen: { promql: "scalar(load) > bool 5" } }),
      "until",
    );
    await Promise.all([frisbee.says(/'0\/2'.*promql is not met/), frisbee.says(/'1\/3'/, "until")]);
    expect(frisbee.read("ran")).toBe("");
    prometheus.metrics = "load 9\n";
    expect((await frisbee.outcome()).phase).toBe("Success");
    await frisbee.says(/suspendWhen has held/, "until");
    await prometheus.stop();
    await frisbee.call(waitingFor("load > 5"), "away");
    await frisbee.says(/promql is unknown: Prometheus does not answer/, "away");
    expect(frisbee.read("ran")).toBe("\n\n");
  },
);

clusterTest(
  "a recurring Call never overlaps, keeps each run's result, and bounds its history",
  async ({ frisbee }) => {
    await frisbee.targets(2);
    await frisbee.finish(onWeb("true"), "warm");
    await frisbee.call(
      onWeb(`${untilGo}; echo saved $(hostname)`, { repeat: { cron: "@every 1s", historyLimit: 2 } }),
    );
    const { runs } = await frisbee.says(/the run for \S+ waits for c-\d+ to end/);
    expect(runs).toHaveLength(1);
    await until(() => frisbee.get(calls, runs[0].name));
    frisbee.write("go");
    await until(async () => !(await frisbee.get(calls, runs[0].name)));
    expect((await frisbee.get(calls)).status.runs.length).toBeLessThanOrEqual(3);
    await frisbee.patch(calls, { spec: { suspend: true } });
    const kept = await frisbee.when(
      (status) => /suspend/.test(status.message) && status.runs.every(({ phase }) => phase === "Success"),
    );
    expect(kept.conditions).toMatchObject([{ type: "LastRunSucceeded", status: "True" }]);
    const [earlier, later] = await Promise.all(kept.runs.slice(-2).map(({ name }) => frisbee.outcome(name)));
    expect(earlier.results.map(({ stdout }) => stdout)).toEqual(["saved web-1\n", "saved web-2\n"]);
    expect(earlier.results.every(({ completionTime }) => completionTime < later.results[0].startTime)).toBe(
      true,
    );
    expect((await frisbee.muster("logs", "c")).stdout).toMatch(/web-2 +Success +0 +\S+ +saved web-2/);
    expect((await frisbee.muster("status", "call/c")).stdout).toMatch(
      /call\/c-\d+ +\S+ +Success +2 of 2 jobs succeeded/,
    );
    await frisbee.patch(calls, { spec: { suspend: false, command: ["false"] } });
    await frisbee.says(/the last run failed/);
  },
);

clusterTest(
  "a run may overlap or replace the last, one without targets gives way, and one past its deadline is missed",
  async ({ frisbee }) => {
    await frisbee.service();
    const slow = (repeat) => onDb(1, "sleep 999", { repeat: { cron: "@every 3s", ...repeat } });
    await frisbee.finish(onDb(1, "true"), "warm");
    await Promise.all([
      frisbee.call(slow({ overlap: "Allow" }), "allow"),
      frisbee.call(slow({ overlap: "Replace" }), "replace"),
      frisbee.call(slow({ startingDeadlineSeconds: 2 }), "late"),
      frisbee.call(onWeb("true", { repeat: { cron: "@every 3s" } }), "aimless"),
    ]);
    await frisbee.when(({ runs }) => runs.length >= 2 && runs[0].phase === "Failed", "aimless");
    await frisbee.when(({ runs }) => runs.filter(({ phase }) => phase === "Running").length >= 2, "allow");
    const { runs } = await frisbee.when((status) => status.runs.length >= 2, "replace");
    expect(await frisbee.outcome(runs[0].name)).toMatchObject({ phase: "Failed", reason: "Replaced" });
    await frisbee.when(({ lastMissedTime, runs }) => lastMissedTime && runs.length === 1, "late");
    await until(async () => (await frisbee.eventReasons()).includes("MissedSchedule"));
  },
);
