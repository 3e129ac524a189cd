import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { pods, resource } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { writeTree } from "../support/desk.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client } from "../support/site.ts";

const disk = (size) => ({ "ephemeral-storage": size });

let jobs = 0;

/** What `submit` asks for with an upload of this many MiB. The API server must admit a pod that asks for the same. */
async function askedFor(site, mebibytes, flags = "-N 1") {
  const name = `job-${++jobs}`;
  truncateSync(join(writeTree(site.desk, { [name]: "" }), name), mebibytes * 2 ** 20);
  const { code, stderr } = await site.submit(`--name ${name} --upload ${name} --timeout 1 ${flags}`, "true")
    .done;
  if (code === 2) return stderr;
  const { image, resources } = (await site.get(miniClusters, name)).spec.containers[0];
  const pod = {
    metadata: { name, namespace: site.namespace },
    spec: { containers: [{ name, image, resources }] },
  };
  await client.create(pods, pod, { dryRun: "All" });
  return resources;
}

clusterTest(
  "submit asks for the disk that its upload needs, unless --disk gives a size",
  async ({ bare }) => {
    expect(await askedFor(bare, 1)).toBeUndefined();
    expect(await askedFor(bare, 600, "-N 2")).toEqual({ requests: disk("2225Mi") });
    expect(await askedFor(bare, 600, "--claim data:/data --workdir /data")).toBeUndefined();
    expect(await askedFor(bare, 600, "--disk 5G")).toEqual({ requests: disk("5Gi"), limits: disk("5Gi") });
  },
);

clusterTest("the disk that submit asks for fits the namespace's LimitRange and quota", async ({ bare }) => {
  const limits = [{ type: "Container", default: disk("100Mi"), max: disk("1Gi") }];
  await bare.add(resource("v1", "LimitRange"), "disk", { spec: { limits } });
  expect(await askedFor(bare, 200, "-N 2")).toEqual({ requests: disk("501Mi"), limits: disk("501Mi") });
  expect(await askedFor(bare, 600, "-N 2")).toMatch(/upload takes 1\.2 GiB .* LimitRange allows 1\.0 GiB/);
  await bare.add(resource("v1", "ResourceQuota"), "disk", {
    spec: { hard: { "requests.ephemeral-storage": "1Gi" } },
  });
  expect(await askedFor(bare, 200, "-N 4")).toMatch(/quota allows 256\.0 MiB/);
});
