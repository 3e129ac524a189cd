import { expect } from "vitest";
import { jobs, leases } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { manifest, mpich } from "../support/specs.ts";
import { until } from "../support/until.ts";

const waiting = mpich({ command: "true" }, { pod: { schedulerName: "nobody" } });
const writes = ({ proxy }) => proxy.work().filter(({ method }) => method !== "GET");

clusterTest(
  "a standby takes over as soon as the leader stops, and a leader that cannot renew exits",
  async ({ bare }) => {
    const first = await bare.startOperator("--lease-seconds", "3600");
    const second = await bare.startOperator("--lease-seconds", "9");
    expect(second.output.stderr).not.toContain("controller started");
    first.child.kill("SIGTERM");
    expect((await first.done).code).toBe(0);
    await until(() => second.output.stderr.includes("controller started"));
    bare.proxy.before = ({ url }, response) => url.includes("/leases") && response.writeHead(503).end();
    expect(await second.done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("the lease could not be renewed"),
    });
  },
);

clusterTest("a leader that is frozen past its lease writes nothing when it wakes", async ({ bare }) => {
  const frozen = await bare.startOperator("--lease-seconds", "9");
  frozen.child.kill("SIGSTOP");
  const next = await bare.startOperator();
  await until(() => next.output.stderr.includes("controller started"));
  next.child.kill("SIGTERM");
  await next.done;
  await bare.create(waiting);
  frozen.child.kill("SIGCONT");
  expect([(await frozen.done).code, writes(bare), await bare.list(jobs)]).toEqual([1, [], []]);
});

clusterTest(
  "an operator leaves alone the objects that muster run controls, until that exits",
  async ({ bare }) => {
    const run = bare.startMuster("run", ["-"], JSON.stringify(manifest(waiting)));
    await bare.reaches({ phase: "Starting" });
    await bare.startOperator();
    await bare.edit({ suspend: true });
    await bare.reaches({ phase: "Suspended" });
    await bare.create(waiting, "other");
    await bare.reaches({ phase: "Starting" }, "other");
    const writesToFirst = () => writes(bare).filter(({ url }) => /\/c(\/|$)/.test(url));
    expect(writesToFirst()).toEqual([]);
    run.child.kill("SIGINT");
    await run.done;
    expect((await bare.list(leases)).map(({ metadata }) => metadata.name)).toEqual([
      "muster-local-minicluster",
    ]);
    await bare.edit({ suspend: false });
    await bare.reaches({ phase: "Starting" });
    expect(writesToFirst()).not.toEqual([]);
  },
);

clusterTest("of two operators with a controller in common, only the older runs it", async ({ bare }) => {
  bare.controllers = ["minicluster", "batch"];
  const older = await bare.startOperator();
  bare.controllers = ["minicluster"];
  const newer = await bare.startOperator();
  await bare.create(waiting);
  await until(() => writes(bare).some(({ url }) => url.includes("/jobs/c")));
  expect(writes(bare).filter(({ method, url }) => method === "POST" && url.endsWith("/jobs"))).toHaveLength(
    1,
  );
  await bare.create({ ...waiting, suspend: true }, "suspended");
  await until(() => older.output.stderr.includes('"reason":"Suspended"'));
  expect(newer.output.stderr).not.toContain('"reason":"Suspended"');
  older.child.kill("SIGTERM");
  await older.done;
  await bare.patch(miniClusters, { spec: { suspend: true } });
  await until(() => newer.output.stderr.includes('"reason":"Suspended"'));
});
