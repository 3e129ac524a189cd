import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { watchUntil } from "../../src/terminal/progress.ts";
import { clusterTest } from "../support/fixtures.ts";
import { frisbeeManifest } from "../support/frisbee-site.ts";
import { client } from "../support/site.ts";
import { plain } from "../support/specs.ts";
import { until } from "../support/until.ts";

/** This sandbox has no node. A Call ends all the same, since its target never comes. */
const failing = { services: ["absent"], command: ["true"], startTimeout: "1ms" };
const step = (name, call) => ({ name, action: "Call", call: { ...failing, ...call } });
const now = { ttlSecondsAfterFinished: 0 };

clusterTest(
  "a Call and a Scenario go when their time is over, which can be set at any time",
  async ({ stage }) => {
    await stage.call({ ...failing, ttlSecondsAfterFinished: 3600 });
    await stage.scenario(
      [step("brief", now), step("lasting")].map((each) => ({ ...each, tolerate: { failedJobs: 1 } })),
    );
    const { steps } = await stage.outcome("s", scenarios);
    await stage.gone(calls, "brief");
    // A step that deletes itself is recorded with its own outcome first.
    expect(steps[0].children[0].message).toContain("startTimeout");
    expect((await stage.outcome()).phase).toBe("Failed");

    const unwatched = await stage.call({ ...failing, ...now }, "quick");
    await stage.gone(calls, "quick");
    const last = await watchUntil(client, calls, unwatched, { signal: new AbortController().signal });
    expect(last.status.phase).toBe("Failed");

    await stage.patch(calls, { spec: now });
    await stage.patch(scenarios, { spec: now }, "s");
    await Promise.all([stage.gone(calls, "c"), stage.gone(scenarios, "s")]);
  },
);

clusterTest(
  "a Scenario outlives its time while its results or its end are needed",
  async ({ bareStage: site }) => {
    site.controllers = ["scenario"];
    const completionTime = "2026-01-01T00:00:00Z";
    const ended = { phase: "Success", completionTime };
    const add = async (name, spec) => {
      await site.scenario([site.jobStep("run", "true")], { ...now, ...spec }, name);
      const status = { ...ended, steps: [{ name: "run", ...ended, children: [ended] }] };
      await client.patch(scenarios, { namespace: site.namespace, name, subresource: "status" }, { status });
    };
    const after = (name) => ({ after: [{ kind: "Scenario", name }] });
    await add("results", { transfer: { download: ["out"] } });
    await add("before-job");
    await add("before-sweep");
    await add("suspended", { suspend: true });
    await add("expired-results", { transfer: { download: ["out"], keepSeconds: 60 } });
    await site.create(plain({ command: "true" }, after("before-job")));
    await site.scenario([site.jobStep("run", "true", {}, after("before-sweep"))], { suspend: true }, "sweep");
    await site.startOperator();
    await site.gone(scenarios, "expired-results");
    const lookups = () => site.proxy.requests.filter(({ url }) => /miniclusters\?limit/.test(url)).length;
    await until(() => lookups() > 2);
    const names = async () => (await site.list(scenarios)).map(({ metadata }) => metadata.name);
    expect(await names()).toEqual(["before-job", "before-sweep", "results", "suspended", "sweep"]);

    await site.patch(
      scenarios,
      { metadata: { annotations: { "muster/fetched": completionTime } } },
      "results",
    );
    await site.patch(scenarios, { spec: { suspend: null } }, "suspended");
    await site.delete(miniClusters);
    await site.delete(scenarios, "sweep");
    await until(async () => (await names()).length === 0);
  },
);

clusterTest(
  "with no operator, run reports work whose time to live is 0, and then deletes it",
  async ({ bareStage: site }) => {
    const manifests = [
      frisbeeManifest("Call", "c", { ...failing, ...now }),
      frisbeeManifest("Scenario", "s", { actions: [step("only")], ...now }),
    ];
    const input = manifests.map((each) => JSON.stringify(each)).join("\n---\n");
    const { code, stderr } = await site.startMuster("run", ["-"], input).done;
    expect(code).toBe(1);
    for (const name of ["c", "s"]) expect(stderr).toMatch(new RegExp(` ${name} +Failed .*startTimeout`));
    expect(stderr).not.toMatch(/Next:|deleted before/);
    expect([await site.get(calls), await site.get(scenarios, "s")]).toEqual([undefined, undefined]);
  },
);
