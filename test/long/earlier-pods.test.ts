/** Commands and Scenarios wait for the pods of earlier work, which may still run on a node that does not answer. */
import { expect } from "vitest";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { labels } from "../../src/minicluster/api/names.ts";
import { clusterTest } from "../support/fixtures.ts";
import { images, manifest, plain } from "../support/specs.ts";
import { until } from "../support/until.ts";

const spec = plain({ command: "true" }, { size: 1 });

const overdue = (site) =>
  `pod old was due to stop at .*may still run on node silent;.*kubectl delete pod old -n ${site.namespace} --force`;

/** Leaves a pod of this MiniCluster that is being deleted. Resolves with a function that lets it go. */
async function leavePod(site, cluster) {
  await site.add(pods, "old", {
    // Kubernetes would soon remove the pod of a node that does not exist.
    metadata: { labels: { [labels.cluster]: cluster }, finalizers: ["example.com/hold"] },
    spec: {
      nodeName: "silent",
      terminationGracePeriodSeconds: 1,
      containers: [{ name: "c", image: images.mpi }],
    },
  });
  await site.kubectl("delete", "pod", "old", "--wait=false");
  return async () => {
    await site.patch(pods, { metadata: { finalizers: null } }, "old");
    await site.kubectl("delete", "pod", "old", "--force");
  };
}

clusterTest(
  "run starts nothing beside an earlier pod, and names one that is overdue",
  async ({ bare: site }) => {
    const letGo = await leavePod(site, "c");
    const { output, done } = site.startMuster("run", ["-", "--detach"], JSON.stringify(manifest(spec)));
    await until(() => /created|--force/.test(output.stderr));
    expect(output.stderr).toMatch(new RegExp(`the earlier c: ${overdue(site)}`));
    expect(await site.list(miniClusters)).toEqual([]);
    await letGo();
    expect(await done).toMatchObject({ code: 0, stdout: "c\n" });
  },
);

clusterTest("--timeout bounds the wait of --replace", async ({ bare: site }) => {
  await site.create(spec);
  await leavePod(site, "c");
  expect(await site.run(spec, "--replace", "--timeout", "2")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("for the earlier work to stop; nothing was started"),
  });
  expect(await site.list(miniClusters)).toEqual([]);
});

clusterTest("delete goes on waiting for a pod when the name is taken again", async ({ bare: site }) => {
  await site.create(spec);
  const letGo = await leavePod(site, "c");
  const { child, output, done } = site.startMuster("delete", ["c"]);
  await until(() => output.stderr.includes("deleted"));
  await site.create(spec);
  await until(() => child.exitCode !== null || output.stderr.includes("--force"));
  expect(output.stderr).toMatch(new RegExp(overdue(site)));
  await letGo();
  expect((await done).code).toBe(0);
});

clusterTest("a Scenario names the pod that holds up its next attempt", async ({ stage }) => {
  const letGo = await leavePod(stage, "s-job");
  const minicluster = plain({ command: "true" }, { size: 1, pod: { schedulerName: "nobody" } });
  const actions = [{ name: "job", action: "MiniCluster", minicluster, timeout: "1s", retries: 1 }];
  await stage.add(scenarios, "s", { spec: { actions } });
  const step = async () => (await stage.get(scenarios, "s")).status?.steps?.[0];
  await until(async () => new RegExp(overdue(stage)).test((await step())?.message));
  await letGo();
  await until(async () => (await step()).children[0].attempts === 2);
});
