import { expect } from "vitest";
import { configMaps, jobs, pods, resource, secrets } from "../src/kube/resources.ts";
import { miniClusters } from "../src/minicluster/api/minicluster.ts";
import { clusterTest } from "./support/fixtures.ts";
import { flux, images, mpich } from "./support/specs.ts";
import { until } from "./support/until.ts";

const unscheduled = { pod: { schedulerName: "nobody" } };
const foreignPod = {
  schedulerName: "nobody",
  restartPolicy: "Never",
  containers: [{ name: "c", image: images.mpi }],
};

clusterTest("only a cluster's own pods get job-index, from their completion index", async ({ site }) => {
  const metadata = {
    labels: { "muster/minicluster": "c" },
    annotations: { "batch.kubernetes.io/job-completion-index": "0" },
  };
  const stranger = await site.add(pods, "c-0-other", { metadata, spec: foreignPod });
  await site.create(mpich({ command: "sleep 600" }, { size: 2 }));
  await site.reaches({ phase: "Running" });
  for (const rank of [0, 1]) {
    await until(async () => (await site.pod(rank)).metadata.labels["job-index"] === String(rank));
  }
  expect(await site.get(pods, "c-0-other")).toEqual(stranger);
});

clusterTest("a Job or ConfigMap of the same name is left untouched, and waited out", async ({ site }) => {
  const theirs = await site.add(configMaps, "c-entrypoint", { data: { mine: "yes" } });
  await site.add(jobs, "c", { spec: { suspend: true, template: { spec: foreignPod } } });
  await site.create(mpich({ command: "true" }));
  await site.reaches({
    phase: "Pending",
    reason: "NameConflict",
    message: "the ConfigMap c-entrypoint belongs to something else",
  });
  expect(await site.get(configMaps, "c-entrypoint")).toEqual(theirs);
  await site.delete(configMaps, "c-entrypoint");
  await site.reaches({ message: "the Job c belongs to something else" });
  await site.delete(jobs);
  expect((await site.ended()).phase).toBe("Succeeded");
});

clusterTest("a deleted Job is never made again, whether or not it had finished", async ({ site }) => {
  await site.create(mpich({ command: "true" }, unscheduled), "waiting");
  await site.complete(mpich({ command: "true" }));
  await site.killOperator();
  for (const name of ["c", "waiting"]) await site.delete(jobs, name);
  await site.startOperator();
  expect(await site.ended("waiting")).toMatchObject({ phase: "Failed", reason: "OutcomeUnknown" });
  expect((await site.status()).phase).toBe("Succeeded");
  expect(await site.list(jobs)).toEqual([]);
});

clusterTest("a certificate deleted while no pod runs is made again", async ({ site }) => {
  await site.create(flux({ image: images.mpi }, unscheduled));
  const { metadata } = await until(() => site.pod(0));
  const [deleted] = await site.list(secrets);
  await site.delete(secrets, deleted.metadata.name);
  await site.add(resource("v1", "Binding"), metadata.name, { target: { name: "sandbox" } });
  // The image has no Flux, which the pod can only find out once the Secret is mounted.
  expect((await site.ended()).reason).toBe("StartFailed");
  const remaining = await site.list(secrets);
  expect(remaining).toHaveLength(1);
  expect(remaining[0].metadata.uid).not.toBe(deleted.metadata.uid);
});

clusterTest("a MiniCluster whose Job the server refuses fails alone", async ({ site }) => {
  await site.create(mpich({ command: "true" }, { pod: { tolerations: [{ operator: "Maybe" }] } }), "bad");
  expect((await site.complete(mpich({ command: "true" }))).phase).toBe("Succeeded");
  expect(await site.ended("bad")).toMatchObject({
    reason: "InvalidSpec",
    message: expect.stringContaining("tolerations[0].operator"),
  });
});

clusterTest(
  "a late pod of a deleted MiniCluster does not run the work of the next with its name",
  async ({ site }) => {
    const spec = (id) =>
      mpich({ command: `touch /shared/${id}`, volumes: site.volumes }, { pod: { schedulerName: "nobody" } });
    await site.create(spec("old"));
    const old = await until(() => site.pod(0));
    const [key] = await site.list(secrets);
    await site.delete(miniClusters);
    await site.create(spec("new"));
    await site.reaches({ phase: "Starting" });
    // The late pod may have mounted its key before that was deleted.
    await until(async () => !(await site.get(secrets, key.metadata.name)));
    await site.add(secrets, key.metadata.name, { data: key.data });
    await site.add(pods, "late", { spec: { ...old.spec, schedulerName: undefined } });
    await until(async () => (await site.get(pods, "late")).status.phase === "Failed");
    expect([(await site.kubectl("logs", "late")).stdout, site.has("new")]).toEqual([
      expect.stringContaining("a later MiniCluster"),
      false,
    ]);
  },
);

clusterTest("a pod that the Job controller makes after the end runs nothing", async ({ site }) => {
  await site.complete(mpich({ commands: { script: "echo ran >>/shared/runs" }, volumes: site.volumes }));
  await until(async () => (await site.get(configMaps, "c-entrypoint")).data["setting.owner"] === "ended");
  await site.add(pods, "extra", { spec: (await site.pod(0)).spec });
  await until(async () => (await site.get(pods, "extra")).status.phase === "Failed");
  expect(site.lines("runs")).toEqual(["ran"]);
});
