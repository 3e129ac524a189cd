import { beforeAll, expect } from "vitest";
import { pods } from "../../../src/kube/resources.ts";
import { miniClusters } from "../../../src/minicluster/api/minicluster.ts";
import { kueueTest, setQueue, startKueue, workloads } from "../../support/kueue.ts";
import { flux, images, plain } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

// test/queue.test.ts acts out Kueue's writes. These tests have the real controller make them.

beforeAll(() => startKueue());

const labels = { "kueue.x-k8s.io/queue-name": "team" };
const resources = { requests: { cpu: "100m" } };
const warningOf = ({ conditions }) => conditions.find(({ type }) => type === "Warning")?.message;

kueueTest("Kueue's label on the MiniCluster itself holds it until there is quota", async ({ site }) => {
  await setQueue(site, "100m");
  const spec = plain({ command: "sleep 3", resources }, { size: 2 });
  await site.add(miniClusters, "c", { metadata: { labels }, spec });
  await site.reaches({ phase: "Queued" });
  await until(async () => (await site.list(workloads))[0]?.status?.conditions);
  expect(await site.list(pods)).toEqual([]);
  await setQueue(site, "200m");
  const status = await site.ended();
  expect([status.phase, warningOf(status)]).toEqual(["Succeeded", undefined]);
  const isFinished = ({ status }) => status.conditions.some(({ type }) => type === "Finished");
  await until(async () => (await site.list(workloads)).every(isFinished));
});

kueueTest("submit warns of a queue that Kueue does not have, and of no other", async ({ site }) => {
  await setQueue(site, "1");
  expect(await site.submit("--queue team --cpus 100m", "true").done).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining("warning"),
  });
  const { stderr } = await site.submit("--queue taem --dry-run", "true").done;
  expect(stderr).toMatch(/warning: .* has no LocalQueue taem.*; it has team/);
});

kueueTest("Flux runs on the pods of a partial admission", async ({ site }) => {
  await setQueue(site, "200m");
  const jobAnnotations = { "kueue.x-k8s.io/job-min-parallelism": "2" };
  const main = { image: images.flux, command: "hostname", resources };
  const { phase, log } = await site.complete(flux(main, { size: 4, jobLabels: labels, jobAnnotations }));
  expect([phase, log.match(/^c-\d$/gm).sort()]).toEqual(["Succeeded", ["c-0", "c-1"]]);
});
