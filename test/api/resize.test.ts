import { expect } from "vitest";
import { jobs, pods, resource } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { flux } from "../support/specs.ts";
import { until } from "../support/until.ts";

/** A spec whose pods are never scheduled, for tests of what the operator alone does. */
const unscheduled = (spec) => flux({}, { pod: { schedulerName: "nobody" }, ...spec });

clusterTest("a size out of bounds is clamped and reported, and the spec is left alone", async ({ site }) => {
  await site.create(unscheduled({ size: 3, minSize: 2, maxSize: 4 }));
  await site.reaches({ size: 3, maximumSize: 4 });
  for (const [asked, size] of [
    [9, 4],
    [1, 2],
  ]) {
    await site.edit({ size: asked });
    const { conditions } = await site.reaches({ size });
    expect(conditions.find(({ type }) => type === "SizeClamped").message).toContain(
      `so the cluster has ${size} pods`,
    );
    expect((await site.get(jobs)).spec).toMatchObject({ parallelism: size, completions: size });
    expect((await site.get(miniClusters)).spec.size).toBe(asked);
  }
  await site.edit({ size: 3 });
  expect((await site.reaches({ size: 3 })).conditions.map(({ type }) => type)).not.toContain("SizeClamped");
});

clusterTest("without maxSize a cluster regrows to its first size, and no further", async ({ site }) => {
  await site.create(unscheduled({ size: 3 }));
  await site.reaches({ size: 3 });
  await site.edit({ size: 1 });
  await site.reaches({ size: 1 });
  await site.killOperator();
  await site.edit({ size: 5 });
  await site.startOperator();
  expect(await site.reaches({ size: 3 })).toMatchObject({ maximumSize: 3 });
});

clusterTest("an autoscaler resizes it", async ({ site }) => {
  await site.create(unscheduled({ size: 1, maxSize: 4 }));
  await site.reaches({ size: 1, selector: "hpa-selector=c" });
  const scaleTargetRef = { apiVersion: miniClusters.apiVersion, kind: miniClusters.kind, name: "c" };
  await site.add(resource("autoscaling/v2", "HorizontalPodAutoscaler"), "c", {
    spec: { scaleTargetRef, minReplicas: 3, maxReplicas: 4 },
  });
  await site.reaches({ size: 3 });
  await until(async () => (await site.list(pods, "hpa-selector=c")).length === 3);
  expect((await site.get(jobs)).spec.parallelism).toBe(3);
});
