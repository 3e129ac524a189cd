import { expect } from "vitest";
import { pods, statefulSets } from "../src/kube/resources.ts";
import { clusterTest } from "./support/fixtures.ts";
import { onWeb, selector } from "./support/frisbee-site.ts";
import { until } from "./support/until.ts";

const resultOf = async (site, spec, name) => (await site.finish(spec, name)).results[0];

clusterTest(
  "a Call ends when its command does, whatever that did with its children, signals and streams",
  async ({ frisbee }) => {
    await frisbee.targets();
    const lines = {
      child: "sleep 777 & echo done",
      chatty: "echo done; (sleep 1; while echo more; do sleep 0.1; done) &",
      signal: "trap '' TERM INT HUP; kill 0; kill -INT 0; kill -HUP 0; echo done",
      streams: "echo done; exec <&- >&- 2>&-; sleep 1",
    };
    for (const durable of [false, true]) {
      const run = ([name, line]) =>
        resultOf(frisbee, onWeb(line, { durable, timeout: "60s" }), `${name}-${durable}`);
      expect(await Promise.all(Object.entries(lines).map(run))).toMatchObject(
        Array(4).fill({ phase: "Success", stdout: expect.stringMatching(/^done\n/) }),
      );
    }
    expect((await frisbee.processes()).filter((line) => line === "sleep 777")).toHaveLength(2);
  },
);

clusterTest(
  "stdin arrives as it is, exitCodes decide, and only a known failure is tried again",
  async ({ frisbee }) => {
    await frisbee.targets();
    const stdin = "it's \\n $(id) %s é\n\n";
    const flaky = "echo >>/shared/tries; [ $(wc -l </shared/tries) = 3 ]";
    expect(
      await Promise.all([
        resultOf(frisbee, onWeb("cat; exit 3", { stdin, exitCodes: [0, 3] }), "a"),
        resultOf(frisbee, onWeb("true", { exitCodes: [1] }), "b"),
        resultOf(frisbee, onWeb(flaky, { retries: 5 }), "d"),
      ]),
    ).toMatchObject([
      { phase: "Success", exitCode: 3, stdout: stdin },
      { reason: "CommandFailed", message: "exited with 0, which is not in exitCodes" },
      { phase: "Success", attempts: 3 },
    ]);
    await frisbee.call(onWeb("echo >>/shared/cut; sleep 120", { retries: 5 }));
    await until(() => frisbee.read("cut"));
    for (const exec of frisbee.proxy.execs) exec.cut();
    expect((await frisbee.outcome()).results[0].reason).toBe("OutcomeUnknown");
    expect(frisbee.read("cut")).toBe("\n");
  },
);

clusterTest(
  "a pod that stays Pending holds up no other, and fails alone after startTimeout",
  async ({ frisbee }) => {
    await frisbee.targets(2);
    await frisbee.add(pods, "web-0", {
      metadata: { labels: selector.matchLabels },
      spec: frisbee.podSpec({}, { nodeSelector: { no: "where" } }),
    });
    await frisbee.call(onWeb("true", { concurrency: 1 }));
    const waiting = await frisbee.when(({ results, reason }) => results && reason === "WaitingForTarget");
    expect(waiting.message).toMatch(/waiting for the pod web-0: no node fits/);
    expect(waiting.results.map(({ phase }) => phase)).toEqual(["Pending", "Success", "Success"]);
    const limited = { startTimeout: "3s", tolerate: { failedJobs: 1 } };
    expect(await frisbee.finish(onWeb("true", limited), "d")).toMatchObject({
      phase: "Success",
      results: [
        {
          reason: "NotRun",
          message: expect.stringMatching(/startTimeout of 3s passed while waiting for the pod web-0/),
        },
        { phase: "Success" },
        { phase: "Success" },
      ],
    });
    expect(
      (await frisbee.finish({ services: ["never"], callable: "x", startTimeout: "1s" }, "e")).message,
    ).toBe("the startTimeout of 1s passed while waiting for the Service never to exist");
  },
);

clusterTest(
  "during a rollout notReady decides, and the result lists what was skipped",
  async ({ frisbee }) => {
    const probe = {
      exec: { command: ["sh", "-c", "[ $(hostname) != web-1 ] || [ -e /shared/go ]"] },
      periodSeconds: 1,
    };
    const template = {
      metadata: { labels: selector.matchLabels },
      spec: frisbee.podSpec({ readinessProbe: probe }),
    };
    await frisbee.add(statefulSets, "web", { spec: { replicas: 3, selector, template } });
    await until(async () => (await frisbee.get(pods, "web-1"))?.status.phase === "Running");
    const missing = "1 missing of the 3 replicas of the StatefulSet web";
    const seen = async (name, fields) => {
      const { results, skipped, message } = await frisbee.finish(onWeb("true", fields), name);
      return { targets: results.map(({ target }) => target).join(), skipped, message };
    };
    await frisbee.call(onWeb("true", { notReady: "Wait" }));
    expect(
      await Promise.all([
        seen("skip", { notReady: "Skip" }),
        seen("run", { notReady: "Run" }),
        seen("one", { pick: "one" }),
      ]),
    ).toEqual([
      {
        targets: "web-0",
        skipped: ["web-1 (not Ready)", missing],
        message: `1 of 1 jobs succeeded; skipped web-1 (not Ready), ${missing}`,
      },
      { targets: "web-0,web-1", skipped: [missing], message: `2 of 2 jobs succeeded; skipped ${missing}` },
      { targets: "web-0", message: "1 of 1 jobs succeeded" },
    ]);
    await frisbee.says(new RegExp(`waiting for ${missing}`));
    frisbee.write("go");
    expect((await frisbee.outcome()).message).toBe("3 of 3 jobs succeeded");
    await frisbee.delete(statefulSets, "web");
  },
);
