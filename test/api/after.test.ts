import { expect } from "vitest";
import { jobs } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client } from "../support/site.ts";
import { plain } from "../support/specs.ts";
import { until } from "../support/until.ts";

const work = (spec) => plain({ command: "true" }, spec);

/** This sandbox has no node, so a test gives a MiniCluster its end. */
function end(site, name, phase) {
  const status = { phase, completionTime: new Date().toISOString().replace(/\.\d+/, "") };
  return client.patch(miniClusters, { namespace: site.namespace, name, subresource: "status" }, { status });
}

async function addHeld(site, ...names) {
  for (const name of names) await site.create(work({ suspend: true }), name);
  for (const name of names) await site.reaches({ phase: "Suspended" }, name);
}

clusterTest(
  "a job has no Job until all that it waits for has ended as it must, even if one is deleted meanwhile",
  async ({ site }) => {
    await addHeld(site, "first", "second");
    expect((await site.submit("-d --after first --after failed:second", "true").done).code).toBe(0);
    await site.reaches({
      phase: "Pending",
      reason: "Dependency",
      message: "waiting for first, second to end",
    });
    await site.edit({ ttlSecondsAfterFinished: 0 }, "first");
    await end(site, "first", "Succeeded");
    await until(async () => !(await site.get(miniClusters, "first")));
    await site.reaches({ message: "waiting for second to fail" });
    expect(await site.get(jobs)).toBeUndefined();
    await end(site, "second", "Failed");
    await until(() => site.get(jobs));
  },
);

clusterTest("a job whose condition can never hold fails, and says why", async ({ site }) => {
  await addHeld(site, "fails", "goes");
  const { uid } = (await site.get(miniClusters, "goes")).metadata;
  const cases = {
    a: [{ name: "fails" }, "fails has failed, and had to succeed"],
    b: [{ name: "goes", uid, outcome: "Any" }, "goes was deleted before it had ended"],
    d: [{ name: "a" }, "a has failed"],
    e: [{ name: "e" }, "it waits for itself"],
  };
  for (const [name, [predecessor]] of Object.entries(cases))
    await site.create(work({ after: [predecessor] }), name);
  await site.reaches({ reason: "Dependency" }, "b");
  await end(site, "fails", "Failed");
  await site.delete(miniClusters, "goes");
  for (const [name, [, cause]] of Object.entries(cases))
    expect(await site.ended(name)).toMatchObject({
      phase: "Failed",
      reason: "DependencyFailed",
      message: expect.stringContaining(cause),
    });
  expect(await site.list(jobs)).toEqual([]);
});

clusterTest(
  "submit refuses a job that does not exist, and with no operator says what will not start",
  async ({ bare }) => {
    expect(await bare.submit("-d --after nosuch", "true").done).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("there is no job or sweep nosuch"),
    });
    await bare.create(work({ suspend: true }), "first");
    expect(await bare.submit("-d --after first", "true").done).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/No operator is active.*\nc will not start until then/),
    });
    expect(
      await bare.submit("-d --replace --name s --matrix I=1..5 --concurrency 2", "true").done,
    ).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("3 jobs of s will not start"),
    });
    expect((await bare.list(jobs)).length).toBe(2);
  },
);
