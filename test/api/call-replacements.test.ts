import { expect } from "vitest";
import { compileCall } from "../../src/frisbee/call/api/compile.ts";
import { Replacements } from "../../src/frisbee/call/controller/targets/replacement.ts";
import { configMaps, pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { annotations, labels } from "../../src/minicluster/api/names.ts";
import { clusterTest } from "../support/fixtures.ts";
import { selector } from "../support/frisbee-site.ts";
import { record } from "../support/records.ts";
import { client } from "../support/site.ts";
import { plain } from "../support/specs.ts";

/** This sandbox has no node, so a test says that a pod runs. */
function addRunning(site, name, metadata) {
  const container = { name: "c", image: "app" };
  const status = {
    phase: "Running",
    conditions: [{ type: "Ready", status: "True" }],
    containerStatuses: [{ ...container, imageID: "", ready: true, restartCount: 0, state: { running: {} } }],
  };
  return record(site, pods, name, {
    labels: selector.matchLabels,
    ...metadata,
    spec: { containers: [container] },
    status,
  });
}

/** What each of the first `lost` jobs gets in place of its pod: a pod's name, or the message of a wait or a refusal. */
async function standInsFor({ namespace }, spec, { targets, lost, skipped }) {
  const pass = { client, call: { metadata: { namespace } }, compiled: compileCall(spec).compiled };
  const replacements = new Replacements(pass, { results: targets.map((target) => ({ target })), skipped });
  const found = await Promise.all(
    targets.slice(0, lost).map((_, index) => replacements.find(index, "it is gone")),
  );
  return found.map((each) => each.metadata?.name ?? each.message ?? each.gone);
}

clusterTest(
  "a new pod goes to one job, and a StatefulSet's only to the job of its name",
  async ({ bare: site }) => {
    // The garbage collector cannot look up an owner of this version, and so leaves its pods alone.
    const set = { apiVersion: "apps/v0", kind: "StatefulSet", metadata: { name: "db", uid: "db" } };
    for (const name of ["busy", "skipped", "web-new"]) await addRunning(site, name);
    for (const name of ["db-0", "db-7"]) await addRunning(site, name, { parent: set });
    const jobs = { targets: ["web-a", "web-b", "db-0", "busy"], lost: 3, skipped: ["skipped (not Ready)"] };
    expect(await standInsFor(site, { selector }, jobs)).toEqual([
      "web-new",
      "waiting for a new pod, since it is gone",
      "db-0",
    ]);
  },
);

clusterTest(
  "a job in a MiniCluster gets the new pod of its rank, until the cluster ends",
  async ({ bare: site }) => {
    const spec = plain({ command: "true" });
    // The test needs only some owner for the pods, which status names as the Job.
    const parent = await site.add(configMaps, "owner", {});
    const status = { phase: "Running", size: 2, jobUID: parent.metadata.uid };
    const cluster = await record(site, miniClusters, "c", { spec, status });
    for (const [rank, name] of ["z-lead", "a-worker"].entries())
      await addRunning(site, name, {
        parent,
        labels: { [labels.cluster]: "c" },
        annotations: { [annotations.completionIndex]: `${rank}` },
      });
    const find = () =>
      standInsFor(
        site,
        { miniCluster: { name: "c", ranks: "all" } },
        { targets: ["c-0", "c-1", "c-2"], lost: 3 },
      );
    expect(await find()).toEqual(["z-lead", "a-worker", "the MiniCluster no longer has the rank 2"]);
    await client.patch(
      miniClusters,
      { ...cluster.metadata, subresource: "status" },
      { status: { phase: "Failed" } },
    );
    expect((await find())[0]).toContain("has ended");
  },
);
