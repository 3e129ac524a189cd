import { expect } from "vitest";
import { ownerReferences } from "../src/controller/ownership.ts";
import { batches } from "../src/infinispan/api/batch.ts";
import { configMaps, jobs, pods } from "../src/kube/resources.ts";
import { batchManifest, reasonOf, stuck } from "./support/batch-site.ts";
import { clusterTest } from "./support/fixtures.ts";
import { client } from "./support/site.ts";
import { images } from "./support/specs.ts";
import { until } from "./support/until.ts";

const plain = { cluster: "db", config: "ls" };

/** The Job that the Infinispan operator would make, but for its command. */
const upstreamJob = (owner, line) => ({
  metadata: { ownerReferences: owner && ownerReferences(batches, owner) },
  spec: {
    backoffLimit: 0,
    template: {
      metadata: { labels: { infinispan_batch: owner?.metadata.name ?? "c", app: "infinispan-batch-pod" } },
      spec: {
        restartPolicy: "Never",
        containers: [{ name: "batch", image: images.mpi, command: ["sh", "-c", line] }],
      },
    },
  },
});

const setStatus = (site, kind, status, name = "c") =>
  client.patch(kind, { namespace: site.namespace, name, subresource: "status" }, { status });

clusterTest(
  "a missing ConfigMap, key and image are each named, edits are refused, and a deleted Job is not made again",
  async ({ batch: site }) => {
    await site.batch(stuck({ config: undefined, configMap: "script" }));
    await site.says(/the ConfigMap script does not exist/);
    await site.add(configMaps, "script", { data: { other: "" } });
    await site.says(/the ConfigMap script has no key batch/);
    await site.patch(configMaps, { data: { batch: "ls" } }, "script");
    await site.says(/localhost\/absent:1/);
    for (const spec of [{ configMap: "other" }, { onError: "continue" }])
      await expect(site.patch(batches, { spec })).rejects.toThrow(/cannot be changed/);
    await site.delete(jobs);
    const status = await site.ended();
    expect([reasonOf(status), status.reason]).toEqual([
      "OutcomeUnknown",
      expect.stringMatching(/^outcome unknown/),
    ]);
    expect(
      site.proxy.requests.filter(({ method, url }) => method === "POST" && url.endsWith("/jobs")),
    ).toHaveLength(1);
  },
);

clusterTest(
  "a ConfigMap or Job that holds the name is left alone, and waited for",
  async ({ batch: site }) => {
    const held = await site.add(configMaps, "c", { data: { mine: "x" } });
    await site.add(jobs, "c", upstreamJob(undefined, "true"));
    await site.jobCondition("Complete");
    const job = await site.get(jobs);
    await site.batch(stuck());
    expect(reasonOf(await site.says(/the ConfigMap c belongs to something else/))).toBe("NameConflict");
    expect(await site.get(configMaps)).toEqual(held);
    await site.delete(configMaps);
    await site.says(/the Job c belongs to something else/);
    expect(await site.get(jobs)).toEqual(job);
    await site.delete(jobs);
    await site.says(/localhost\/absent:1/);
  },
);

clusterTest(
  "a Batch that is made again does not take the result of the last one's Job",
  async ({ bareBatch: site }) => {
    const job = upstreamJob(await site.batch(stuck()), "true");
    await site.add(jobs, "c", { ...job, metadata: { ...job.metadata, finalizers: ["example.com/hold"] } });
    await site.jobCondition("Complete");
    await site.delete(batches);
    await site.batch(stuck());
    await site.startOperator();
    await site.says(/the Job c is still being deleted/);
    await site.patch(jobs, { metadata: { finalizers: [] } });
    expect((await site.says(/localhost\/absent:1/)).phase).toBe("Initialized");
  },
);

clusterTest(
  "a long name with dots gets a Job, a deadline says what was waited for, and a TTL deletes",
  async ({ batch: site }) => {
    const name = `${"long.".repeat(20)}name`;
    await site.batch({ ...plain, deadlineSeconds: 12 }, "early");
    await site.batch({ ...plain, deadlineSeconds: 1, ttlSecondsAfterFinished: 1 }, "brief");
    await site.batch(stuck(), name);
    await site.says(/localhost\/absent:1/, name);
    await until(async () => !(await site.get(batches, "brief")));
    expect(reasonOf(await site.finish(stuck({ deadlineSeconds: 4 }), "late"))).toBe("DeadlineExceeded");
    expect((await site.ended("early")).reason).toBe(
      "the deadline passed before any line ran; there is no Infinispan and no Helm release named db",
    );
  },
);

clusterTest("a Job fails by any true Failed condition, with no pod counted", async ({ bareBatch: site }) => {
  const job = upstreamJob(await site.batch(stuck()), "true");
  await site.add(jobs, "c", { ...job, spec: { ...job.spec, managedBy: "example.com/nobody" } });
  const conditions = [
    ...["FailureTarget", "Failed"].map((type) => ({ type, status: "True" })),
    { type: "Suspended", status: "False" },
  ];
  await setStatus(site, jobs, { conditions, startTime: new Date().toISOString() });
  await site.startOperator();
  expect((await site.ended()).phase).toBe("Failed");
});

clusterTest(
  "beside the Infinispan operator the script runs once, its Job is unverified, and a verdict is put back",
  async ({ bareBatch: site }) => {
    await site.add(jobs, "c", upstreamJob(await site.batch(stuck()), "true"));
    await setStatus(site, batches, { phase: "Running" });
    await site.startOperator();
    const status = await site.ended();
    expect(status).toMatchObject({ phase: "Succeeded", message: expect.stringMatching(/^unverified/) });
    expect(status.conditions.map(({ type, status, reason }) => `${type} ${status} ${reason}`)).toEqual([
      "Complete Unknown Unverified",
      "Failed False Unverified",
      "Warning True OtherOperator",
    ]);
    expect(await site.list(pods)).toHaveLength(1);
    expect((await site.startMuster("run", ["-"], JSON.stringify(batchManifest(stuck()))).done).code).toBe(1);

    await site.batch(plain, "theirs");
    await site.says(/there is no Infinispan/, "theirs");
    await setStatus(site, batches, { phase: "Failed", reason: "its own words" }, "theirs");
    expect((await site.ended("theirs")).reason).toBe("another operator ended it as Failed: its own words");

    const { reason } = await site.finish({ ...plain, deadlineSeconds: 1 }, "ours");
    await setStatus(site, batches, { phase: "Succeeded", reason: null }, "ours");
    await until(async () => (await site.status("ours")).phase === "Failed");
    expect(await site.status("ours")).toMatchObject({
      reason,
      conditions: [{}, {}, { type: "Stalled" }, { reason: "OtherOperator" }],
    });
  },
);
