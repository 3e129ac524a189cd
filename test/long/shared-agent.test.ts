import { expect } from "vitest";
import { configMaps, pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { running } from "../support/script.ts";
import { client } from "../support/site.ts";
import { plain, untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

const agentsIn = (site) => site.list(configMaps, "app.kubernetes.io/component=agent");
const uidsIn = async (site) => (await agentsIn(site)).map(({ metadata }) => metadata.uid);

clusterTest(
  "MiniClusters share the agent's ConfigMaps, which go after the last, with no operator",
  async ({ site }) => {
    const spec = plain({ args: ["true"] });
    await Promise.all(["a", "b"].map((name) => site.complete(spec, name)));
    const shared = await agentsIn(site);
    expect(
      shared.map(({ metadata, immutable }) => [metadata.name.replace(/[\da-f]{16}/, "DIGEST"), immutable]),
    ).toEqual(["", "-amd64", "-arm64", "-script"].map((part) => [`muster-agent-DIGEST${part}`, true]));

    await site.delete(miniClusters, "a");
    await until(async () => (await agentsIn(site))[0].metadata.ownerReferences.length === 1);
    expect(await site.complete(spec, "c")).toMatchObject({ phase: "Succeeded" });
    expect(await uidsIn(site)).toEqual(shared.map(({ metadata }) => metadata.uid));

    await site.killOperator();
    for (const name of ["b", "c"]) await site.delete(miniClusters, name);
    await until(async () => (await agentsIn(site)).length === 0);
  },
);

clusterTest("a MiniCluster that follows the deletion of the last one still runs", async ({ site }) => {
  for (const name of ["a", "b", "c"]) {
    expect(await site.complete(plain({ args: ["true"] }), name)).toMatchObject({ phase: "Succeeded" });
    await site.delete(miniClusters, name);
  }
});

clusterTest("a new pod gets the agent although its ConfigMaps were deleted", async ({ site }) => {
  await site.create(plain(running(site, `hostname >>started; ${untilGo}`), { size: 2 }));
  await until(() => site.lines("started").length === 2);
  await client.delete(configMaps, (await agentsIn(site))[0]);
  await until(async () => (await agentsIn(site)).length === 0);
  await client.delete(pods, await site.pod(1));
  await until(() => site.lines("started").length === 4, 170);
  site.write("go");
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
});
