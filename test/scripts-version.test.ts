import { expect } from "vitest";
import { configMaps, jobs } from "../src/kube/resources.ts";
import { miniClusters } from "../src/minicluster/api/minicluster.ts";
import { clusterTest } from "./support/fixtures.ts";
import { mpich, untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

const ofAnotherVersion = { metadata: { annotations: { "muster/scripts": null } } };

clusterTest(
  "a deleted ConfigMap is restored only with the scripts that the running pods started with",
  async ({ site }) => {
    await site.create(mpich({ commands: { script: untilGo }, volumes: site.volumes }));
    await site.reaches({ phase: "Running" });
    const { data, metadata } = await site.get(configMaps, "c-entrypoint");
    await site.delete(configMaps, "c-entrypoint");
    const restored = await until(() => site.get(configMaps, "c-entrypoint"));
    expect([restored.data, restored.metadata.uid === metadata.uid]).toEqual([data, false]);

    await site.killOperator();
    await site.patch(jobs, ofAnotherVersion);
    await site.delete(configMaps, "c-entrypoint");
    await site.startOperator();
    const warning = await until(async () =>
      (await site.status()).conditions.find(({ type }) => type === "Warning"),
    );
    expect(warning.message).toContain("only the version of Muster that started this cluster can restore it");
    expect(await site.get(configMaps, "c-entrypoint")).toBeUndefined();
    site.write("go");
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 1 });
  },
);

clusterTest("a ConfigMap that another version left before there was a Job is rewritten", async ({ bare }) => {
  const { metadata } = await bare.create(mpich({ command: "true" }));
  const { apiVersion, kind } = miniClusters;
  await bare.add(configMaps, "c-entrypoint", {
    metadata: {
      labels: { "muster/minicluster": "c" },
      ownerReferences: [{ apiVersion, kind, name: "c", uid: metadata.uid, controller: true }],
    },
    data: { "wait-0.sh": "exit 1", "old.sh": "" },
  });
  await bare.startOperator();
  expect((await bare.ended()).phase).toBe("Succeeded");
  expect((await bare.get(configMaps, "c-entrypoint")).data).not.toHaveProperty(["old.sh"]);
});
