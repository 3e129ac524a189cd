import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { ownerReferences } from "../../src/controller/ownership.ts";
import { crds } from "../../src/install/crds.ts";
import { definitions, deployments, jobs, leases } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { miniCluster } from "../../src/minicluster/index.ts";
import { muster } from "../support/cli.ts";
import { test } from "../support/fixtures.ts";
import { client, sandbox } from "../support/site.ts";
import { corpus, images, mpich } from "../support/specs.ts";
import { until } from "../support/until.ts";

const install = (...flags) =>
  muster([
    "install",
    "--crds-only",
    "--controllers",
    "minicluster",
    ...flags,
    "--kubeconfig",
    sandbox.kubeconfig,
  ]);
const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

/** Installs the Flux Operator's CRD, or a copy of ours without the corpus, plus one field that Muster lacks. */
async function installForeignCrd() {
  const file = join(corpus, "upstream-crds/flux-framework.org_miniclusters.yaml");
  const { metadata, spec } = existsSync(file) ? parse(readFileSync(file, "utf8")) : crds([miniCluster])[0];
  spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.future = { type: "string" };
  const { name, resourceVersion } = (await client.get(definitions, metadata)).metadata;
  await client.replace(definitions, { metadata: { name, resourceVersion }, spec });
}

test("take-over waits for upstream to stop, loses no field, and leaves upstream's work alone", async ({
  bare,
  onTestFinished,
}) => {
  onTestFinished(() => install("--take-over"));
  await installForeignCrd();
  const spec = { size: 2, containers: [{ image: images.mpi, command: "true" }] };
  await until(
    async () =>
      (
        await client.create(
          miniClusters,
          { metadata: { name: "x", namespace: "default" }, spec: { ...spec, future: "x" } },
          { dryRun: "All" },
        )
      ).spec.future,
  );
  await bare.create({ ...spec, future: "x" }, "newer");
  const theirs = await bare.create(spec, "theirs");
  const template = (image) => ({
    metadata: { labels: { app: "theirs" } },
    spec: { schedulerName: "nobody", containers: [{ name: "main", image }] },
  });
  const pod = template(images.mpi);
  const job = await bare.add(jobs, "theirs", {
    metadata: { ownerReferences: ownerReferences(miniClusters, theirs) },
    spec: { template: { ...pod, spec: { ...pod.spec, restartPolicy: "Never" } } },
  });
  const ready = {
    type: "JobMiniClusterReady",
    status: "True",
    reason: "JobMiniClusterReady",
    message: "",
    lastTransitionTime: "2026-01-01T00:00:00Z",
  };
  const status = { jobid: "", size: 0, maximumSize: 2, selector: "", conditions: [ready] };
  const before = await client.patch(miniClusters, { ...theirs.metadata, subresource: "status" }, { status });
  await bare.add(deployments, "manager", {
    spec: {
      selector: { matchLabels: { app: "theirs" } },
      template: template("localhost/flux-framework/flux-operator:latest"),
    },
  });

  expect(await bare.spawnOperator().done).toMatchObject(refusal("was not installed by Muster"));
  expect(await install()).toMatchObject(refusal("replace it with --take-over"));
  expect(await install("--take-over")).toMatchObject(
    refusal(`the Flux Operator still runs, as the Deployment ${bare.namespace}/manager`),
  );
  await bare.kubectl("delete", "deployment/manager", "--cascade=foreground");
  const renewTime = new Date().toISOString().replace("Z", "000Z");
  await bare.add(leases, "14dde902.flux-framework.org", {
    spec: { holderIdentity: "x", leaseDurationSeconds: 600, renewTime },
  });
  expect(await install("--take-over")).toMatchObject(refusal("as the holder of the Lease"));
  await bare.delete(leases, "14dde902.flux-framework.org");
  expect(await install("--take-over")).toMatchObject(refusal("/newer would lose spec.future"));
  await bare.delete(miniClusters, "newer");
  expect([(await install("--take-over")).code, (await install()).code]).toEqual([0, 0]);

  await bare.startOperator();
  await until(() =>
    bare.create(mpich({ command: "true" }, { suspend: true })).then(
      ({ spec }) => spec.suspend || bare.delete(miniClusters),
      () => false,
    ),
  );
  await bare.reaches({ phase: "Suspended" });
  const after = await bare.get(miniClusters, "theirs");
  expect(after).toMatchObject({ metadata: before.metadata, spec: before.spec, status });
  expect([after.status, (await bare.get(jobs, "theirs")).metadata]).toEqual([
    before.status,
    expect.objectContaining({ uid: job.metadata.uid, generation: 1 }),
  ]);
  expect((await bare.muster("status", "theirs")).stdout).toContain("Muster leaves it alone");
});
