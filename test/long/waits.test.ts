import { expect } from "vitest";
import { jobs, pods } from "../../src/kube/resources.ts";
import { clusterTest } from "../support/fixtures.ts";
import { evict, markedWork, savedLog, startMarkedWork } from "../support/outcomes.ts";
import { untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

clusterTest(
  "the phase stays Running while an evicted lead stops, and its log outlives it",
  async ({ site }) => {
    const main = {
      lifeCycle: {
        preStopExec: `echo >/shared/stopping; until [ -e /shared/stop ]; do sleep 0.2; done; echo last words >/proc/1/fd/1`,
      },
    };
    await startMarkedWork(site, { backoffLimit: 0 }, main);
    const lead = await site.pod(0);
    await evict(lead);
    expect(await site.reaches({ reason: "PodLost" })).toMatchObject({
      phase: "Running",
      message: expect.stringContaining(`pod ${lead.metadata.name} has until`),
    });
    await until(() => savedLog(site));
    site.write("stop");
    expect(await site.ended()).toMatchObject({
      reason: "BackoffLimitExceeded",
      failure: { pod: lead.metadata.name },
    });
    await until(async () => (await site.list(pods)).length === 0 && (await savedLog(site)).isComplete);
    expect(String((await savedLog(site)).text)).toMatch(/the work began.*last words/s);
  },
);

clusterTest(
  "the log of a lead that never began its work is kept after the start timeout",
  async ({ site }) => {
    await site.create(markedWork(site, {}, { commands: { pre: `echo waiting for a licence; ${untilGo}` } }));
    await until(async () => (await site.log()).includes("waiting for a licence"));
    await site.reaches({ reason: "Joining" });
    await site.edit({ startTimeoutSeconds: 1 });
    expect((await site.ended()).reason).toBe("StartTimeout");
    expect(String((await savedLog(site)).text)).toContain("waiting for a licence");
  },
);

clusterTest("the log of a lead whose Job is deleted is kept", async ({ site }) => {
  await startMarkedWork(site, {}, { lifeCycle: { preStopExec: untilGo } });
  await until(async () => (await site.log()).includes("the work began"));
  await site.delete(jobs);
  expect((await site.ended()).reason).toBe("OutcomeUnknown");
  expect(String((await savedLog(site)).text)).toContain("the work began");
  site.write("go");
});

clusterTest("the lead is handed its deadline, and a resume restarts the clock", async ({ site }) => {
  const expectHandOver = async () => {
    await until(async () => (await site.pod(0))?.metadata.annotations["muster/deadline"]);
    const startedAt = Date.parse((await site.get(jobs)).status.startTime) / 1000;
    expect((await site.pod(0)).metadata.annotations["muster/deadline"]).toBe(String(startedAt + 70));
  };
  await startMarkedWork(site, { deadlineSeconds: 70 });
  await expectHandOver();
  await site.edit({ suspend: true });
  await until(async () => (await site.list(pods)).length === 0);
  await site.edit({ suspend: false });
  await expectHandOver();
  site.write("go");
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
});

clusterTest("a deadline that passes before the lead has started names the wait", async ({ site }) => {
  await site.create(markedWork(site, { deadlineSeconds: 20, pod: { schedulerName: "nobody" } }));
  expect((await site.ended()).message).toBe("the deadline of 20 s passed; rank 0: waiting for nobody");
});
