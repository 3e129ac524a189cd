import { expect } from "vitest";
import { calls } from "../src/frisbee/call/api/call.ts";
import { frisbeeServices } from "../src/frisbee/service/api/service.ts";
import { clusterTest, fluxTest } from "./support/fixtures.ts";
import { frisbeeManifest, onDb, onWeb } from "./support/frisbee-site.ts";
import { mpich, untilGo, view } from "./support/specs.ts";

const run = (site, ...objects) =>
  site.startMuster("run", ["-"], objects.map((object) => JSON.stringify(object)).join("\n---\n")).done;
const timeless = (text) => text.replace(/\d\.\d\ds|\d+\.\ds|\d+s/g, "T").replace(/ +/g, " ");

clusterTest(
  "run, status and logs show each target, its exit code, its output and what did not match",
  async ({ bareFrisbee: site }) => {
    await site.targets(3);
    const line =
      "hostname; printf '\\033[31mred\\033[0m\\n'; [ $(hostname) != web-3 ] || { echo no >&2; exit 7; }";
    const spec = onWeb(line, {
      concurrency: 1,
      tolerate: { failedJobs: 1 },
      expect: [{ stdout: "web-[13]" }],
    });
    const { code, stdout, stderr } = await run(site, frisbeeManifest("Call", "c", spec));
    expect(timeless(stdout).split("\n")).toEqual([
      "JOB TARGET RESULT EXIT TIME OUTPUT",
      "c-1 web-1 Success 0 T web-1",
      " red",
      'c-2 web-2 OutputMismatch 0 T stdout does not match "web-[13]"',
      " web-2",
      " red",
      "c-3 web-3 Failed 7 T web-3",
      " red",
      " stderr: no",
      "",
    ]);
    expect(stderr).toMatch(/Failed +with 1 tolerated, 2 of 3 jobs failed \(c-2, c-3\)/);
    expect(code).toBe(1);
    expect((await site.muster("logs", "call/c")).stdout).toBe(stdout);
    expect(timeless((await site.muster("status", "c")).stdout)).toMatch(
      /^call\/c Failed: .*\n\nJOB.*\nc-1 web-1 Success 0 T red\n/,
    );
    expect((await site.muster("status")).stdout).toMatch(/^call\/c +Failed +1\/3 /m);
    expect((await run(site, frisbeeManifest("Call", "d", onWeb("exit 7")))).code).toBe(7);
  },
);

clusterTest("the example runs a callable of a Service, with no operator", async ({ bareFrisbee: site }) => {
  const { code, stdout } = await site.muster("run", "examples/call-service.yaml", "--rm");
  expect(timeless(stdout)).toContain("ping-2 store Success 0 T pong from store");
  expect([code, await site.list(calls), await site.list(frisbeeServices)]).toEqual([0, [], []]);
});

clusterTest(
  "an operator that leaves Calls alone does not keep run waiting",
  async ({ bareFrisbee: site }) => {
    site.controllers = ["service"];
    await site.startOperator();
    const { code } = await run(
      site,
      frisbeeManifest("Service", "db", site.podSpec()),
      frisbeeManifest("Call", "c", onDb(2, "true")),
    );
    expect([code, await site.jobNames()]).toEqual([0, []]);
  },
);

fluxTest("the example starts an interactive MiniCluster, and submits work to it", async ({ bare }) => {
  const { code, stdout } = await bare.muster("run", "examples/call-minicluster.yaml", "--rm");
  expect(stdout).toMatch(/rank 1\/2 on workbench-1 sum 1/);
  expect(code).toBe(0);
});

clusterTest(
  "a MiniCluster is waited for, and all its ranks are called in order",
  async ({ bareFrisbee: site }) => {
    site.controllers = ["minicluster", "call"];
    await site.startOperator();
    await site.call({ miniCluster: { name: "m", ranks: "all" }, command: ["hostname"] });
    await site.says(/waiting for the MiniCluster m to exist/);
    await site.create(mpich({ command: "sleep 600" }, { size: 2 }), "m");
    expect((await site.outcome()).results.map(({ stdout }) => stdout)).toEqual(["m-0\n", "m-1\n"]);
  },
);

fluxTest("a Call finds Flux in a view, on every rank", async ({ bareFrisbee: site }) => {
  site.controllers = ["minicluster", "call"];
  await site.startOperator();
  await site.create(
    view({}, { size: 2, interactive: true, flux: { container: { mountPath: "/else/where" } } }),
    "m",
  );
  const { results } = await site.finish({
    miniCluster: { name: "m", ranks: "all" },
    command: ["flux", "getattr", "rank"],
  });
  expect(results.map(({ stdout }) => stdout)).toEqual(["0\n", "1\n"]);
});

clusterTest(
  "run exits with 2 for a Call whose spec the controller refuses, and with 1 for other failures",
  async ({ bareFrisbee: site }) => {
    await site.targets();
    const refused = await run(
      site,
      frisbeeManifest("Call", "c", onWeb("true", { suspendWhen: { promql: "up" } })),
    );
    const uncallable = await run(
      site,
      frisbeeManifest("Service", "db", site.podSpec()),
      frisbeeManifest("Call", "e", { services: ["db"], callable: "absent" }),
    );
    const failed = await run(site, frisbeeManifest("Call", "d", onWeb("true", { container: "absent" })));
    expect([refused, uncallable, failed]).toMatchObject([
      { code: 2, stderr: expect.stringContaining("no Prometheus is known") },
      { code: 2, stderr: expect.stringContaining("has no callable absent") },
      { code: 1, stderr: expect.stringContaining("has no container absent") },
    ]);
  },
);

clusterTest(
  "with no operator, the runs of a repeating Call start for as long as run waits for other work",
  async ({ bareFrisbee: site }) => {
    await site.targets();
    const { code } = await run(
      site,
      frisbeeManifest("Call", "again", onWeb("touch /shared/go", { repeat: { cron: "@every 2s" } })),
      frisbeeManifest("Call", "once", onWeb(untilGo, { timeout: "90s" })),
    );
    expect(code).toBe(0);
  },
);
