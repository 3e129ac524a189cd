import { expect } from "vitest";
import { calls } from "../src/frisbee/call/api/call.ts";
import { events } from "../src/kube/resources.ts";
import { clusterTest } from "./support/fixtures.ts";
import { onWeb } from "./support/frisbee-site.ts";
import { untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

const yearly = { repeat: { cron: "@yearly" } };

clusterTest(
  "trigger starts one run and exits with its code, and a failure is named on the parent",
  async ({ bareFrisbee: site }) => {
    await site.targets();
    await site.call(onWeb("echo >>/shared/ran; [ -e /shared/go ] || exit 7", yearly));
    expect(await site.muster("trigger", "c")).toMatchObject({
      code: 7,
      stdout: expect.stringMatching(/c-r1-1 +web-1 +Failed +7/),
    });
    await site.startOperator();
    await site.says(/the last run failed/);
    const failures = async () => (await site.list(events)).filter(({ reason }) => reason === "RunFailed");
    await until(async () => (await failures()).length > 0);
    expect(await failures()).toMatchObject([
      { involvedObject: { name: "c" }, message: expect.stringMatching(/^c-r1: .*exited with 7/) },
    ]);
    site.write("go");
    expect((await site.muster("trigger", "c")).code).toBe(0);
    await site.says(/the last run succeeded/);
    expect((await site.muster("status", "c")).stdout).toMatch(
      /last success: \S+ \(\d+s ago\)\nlast run: +c-r2, Success after \d+s\nnext run: .*\n\nRUN.*\ncall\/c-r1 .*Failed.*\ncall\/c-r2 /,
    );
    await site.delete(calls, "c-r2");
    expect(await site.when(({ runs }) => runs.length === 1)).toMatchObject({
      lastRun: { name: "c-r2", phase: "Success" },
    });
    expect(site.read("ran")).toBe("\n\n");
    await site.patch(calls, { spec: { repeat: { cron: "0 2 * * 7" } } });
    expect((await site.outcome()).nextScheduleTime).toBeUndefined();
    expect(await site.muster("trigger", "c")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("until it is corrected"),
    });
    expect(await site.muster("trigger", "c-r1")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("runs only once"),
    });
  },
);

clusterTest(
  "a run that is replaced or deleted stays in the history, and a tick that gets no run is named",
  async ({ frisbee }) => {
    await frisbee.targets();
    await frisbee.call(onWeb("sleep 999", { repeat: { cron: "@yearly", overlap: "Replace" } }));
    for (const name of ["c-r1", "c-r2"]) {
      expect((await frisbee.muster("trigger", "c", "--detach")).stdout).toBe(`${name}\n`);
      await frisbee.says(/1 running/, name);
    }
    expect((await frisbee.muster("status", "c")).stdout).toMatch(
      /call\/c-r1 .*Failed +replaced: the next run was due/,
    );
    await frisbee.delete(calls, "c-r2");
    expect((await frisbee.when(({ lastRun }) => lastRun.name === "c-r2")).lastRun.reason).toBe(
      "OutcomeUnknown",
    );

    await frisbee.call(onWeb(`sleep 3; ${untilGo}`, { repeat: { cron: "@every 1s" } }), "slow");
    frisbee.write("go");
    await until(async () =>
      (await frisbee.list(events)).some(({ message }) => /was skipped, since a later/.test(message)),
    );
  },
);

clusterTest(
  "a repeating Call waits while its policy is missing or newer, says what to do, and then goes on",
  async ({ frisbee }) => {
    await frisbee.targets();
    const { metadata } = await frisbee.call(onWeb("echo >>/shared/ran", yearly));
    await frisbee.says(/next run/);
    const answer = (code, body) => {
      frisbee.proxy.before = ({ url }, response) =>
        url.includes("policybindings") && response.writeHead(code).end(JSON.stringify(body));
    };
    answer(404, {});
    await frisbee.patch(calls, { metadata: { annotations: { "muster/trigger": "1" } } });
    await frisbee.says(/muster-call-exec is missing/);
    answer(200, { metadata: { uid: "another", creationTimestamp: metadata.creationTimestamp } });
    const { message, phase } = await frisbee.says(/is newer than this Call/);
    expect([phase, frisbee.read("ran")]).toEqual(["Running", ""]);
    await frisbee.kubectl(...message.split("runs: kubectl ")[1].split(" "));
    await frisbee.says(/the last run succeeded/);
  },
);
