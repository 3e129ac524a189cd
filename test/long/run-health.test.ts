import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { batches } from "../../src/infinispan/api/batch.ts";
import { events } from "../../src/kube/resources.ts";
import { stuck } from "../support/batch-site.ts";
import { clusterTest } from "../support/fixtures.ts";
import { onWeb } from "../support/frisbee-site.ts";
import { untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

clusterTest(
  "a parent whose run fails or hangs says so in every listing, warns once when overdue, and recovers",
  async ({ bareFrisbee: site }) => {
    site.controllers = ["call", "batch"];
    await Promise.all([site.startOperator(), site.targets()]);
    const often = { repeat: { cron: "@every 2s" } };
    const once = { metadata: { annotations: { "muster/trigger": "1" } } };
    const yearly = { repeat: { cron: "@yearly" } };
    await site.add(calls, "fails", { ...once, spec: onWeb("[ -e /shared/go ] || exit 7", yearly) });
    await site.add(calls, "hangs", { spec: onWeb(untilGo, often) });
    await site.add(batches, "fails", {
      ...once,
      spec: { cluster: "none", config: "ls", deadlineSeconds: 1, ...yearly },
    });
    await site.add(batches, "hangs", { spec: stuck(often) });
    const statusOf = async (kind, name) => (await site.get(kind, name)).status ?? {};
    for (const kind of [calls, batches]) {
      await until(async () => (await statusOf(kind, "fails")).lastRun);
      await until(async () => {
        const { nextScheduleTime, lastScheduleTime } = await statusOf(kind, "hangs");
        return Date.parse(nextScheduleTime) - Date.parse(lastScheduleTime) > 10_000;
      });
      const { stdout } = await site.kubectl("get", kind.plural, "fails", "hangs");
      expect(stdout).toMatch(/HEALTH.*\nfails +Running +\S+ +Failing .*\nhangs +Running +\S+ +Overdue /);
    }
    const { stdout } = await site.muster("status");
    expect(stdout).toMatch(/call\/fails .* the last run failed \(fails-r1: .*exited with 7/);
    expect(stdout).toMatch(/batch\/fails .* the last run failed \(fails-r1: the deadline passed/);
    for (const kind of ["call", "batch"])
      expect(stdout).toMatch(
        new RegExp(`${kind}/hangs .* overdue since \\S+Z.* waits for hangs-\\d+ to end`),
      );
    const warnings = (await site.list(events)).filter(({ reason }) => reason === "RunOverdue");
    expect(
      warnings.map(({ type, involvedObject: { kind, name } }) => `${type} ${kind}/${name}`).sort(),
    ).toEqual(["Warning Batch/hangs", "Warning Call/hangs"]);

    site.write("go");
    expect((await site.muster("trigger", "call/fails")).code).toBe(0);
    for (const name of ["fails", "hangs"])
      await until(async () => (await statusOf(calls, name)).health === "Healthy");
  },
);
