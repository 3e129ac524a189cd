import { expect } from "vitest";
import { batches } from "../../src/infinispan/api/batch.ts";
import { resource } from "../../src/kube/resources.ts";
import { reasonOf, stuck } from "../support/batch-site.ts";
import { clusterTest } from "../support/fixtures.ts";
import { until } from "../support/until.ts";

const quotas = resource("v1", "ResourceQuota");

clusterTest("a Batch whose pod a quota refuses waits, and so does its parent", async ({ batch: site }) => {
  await site.add(quotas, "none", { spec: { hard: { pods: "0" } } });
  await until(async () => (await site.get(quotas, "none")).status?.hard);
  await site.batch(stuck({ rerunOnChange: true }));
  await site.says(/exceeded quota: none/);
  for (const { status } of await site.list(batches))
    expect([status.phase, reasonOf(status), status.message]).toEqual([
      "Initialized",
      "CreateRefused",
      expect.stringMatching(/waiting for a pod, which was refused: .*exceeded quota: none/),
    ]);
  await until(async () => (await site.eventReasons()).includes("CreateRefused"));
});
