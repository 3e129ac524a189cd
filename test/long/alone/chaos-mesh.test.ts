import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { chaosObjects } from "../../../src/frisbee/chaos/api/chaos.ts";
import { chaosMeshResource } from "../../../src/frisbee/chaos/api/fault.ts";
import { scenarios } from "../../../src/frisbee/scenario/api/status.ts";
import { scenario } from "../../../src/frisbee/scenario/index.ts";
import { builtIns } from "../../../src/frisbee/template/api/built-in.ts";
import { renderChaos } from "../../../src/frisbee/template/api/render.ts";
import { crds } from "../../../src/install/crds.ts";
import { pause } from "../../../src/kube/backoff.ts";
import { Client } from "../../../src/kube/client.ts";
import { definitions } from "../../../src/kube/resources.ts";
import { muster } from "../../support/cli.ts";
import { test } from "../../support/fixtures.ts";
import { teardown } from "../../support/scenario-site.ts";
import { client, sandbox } from "../../support/site.ts";
import { until } from "../../support/until.ts";

const networkChaos = chaosMeshResource("NetworkChaos");

/** Chaos Mesh's own CRD if MUSTER_CHAOS_MESH names a checkout of it, and otherwise one that takes any field. */
function crdOf(kind) {
  const plural = kind.toLowerCase();
  const checkout = process.env.MUSTER_CHAOS_MESH;
  if (checkout)
    return parse(readFileSync(join(checkout, `config/crd/bases/chaos-mesh.org_${plural}.yaml`), "utf8"));
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1alpha1", served: true, storage: true, schema }];
  return {
    metadata: { name: `${plural}.chaos-mesh.org` },
    spec: { group: "chaos-mesh.org", scope: "Namespaced", names: { kind, plural }, versions },
  };
}

// The test writes the status that Chaos Mesh's controller would.
test("a fault is handed to Chaos Mesh, followed, and never outlives its owner", async ({
  stage,
  onTestFinished,
}) => {
  for (const kind of ["PodChaos", "NetworkChaos"]) {
    const crd = await client.create(definitions, crdOf(kind));
    onTestFinished(() => client.delete(definitions, crd));
  }
  await pause(3000);
  const context = { namespace: stage.namespace, scenario: "s" };
  const specOf = (name) => renderChaos({ templates: {}, name, context, inputs: {} }).spec;
  const editor = Client.connect({ kubeconfig: await stage.user("editor", "edit"), env: {} });
  const delay = specOf("frisbee.system.chaos.network.delay");
  await expect(
    editor.create(chaosObjects, { metadata: { name: "x", namespace: stage.namespace }, spec: delay }),
  ).rejects.toThrow(/create Chaos Mesh's objects/);

  const names = [...builtIns.keys()].filter((name) => name.includes("network"));
  for (const [index, name] of names.entries())
    await stage.add(chaosObjects, `f${index}`, { spec: specOf(name) });
  for (const index of names.keys())
    await stage.says(/waiting for Chaos Mesh to select/, `f${index}`, chaosObjects);
  expect((await stage.get(networkChaos, "f4")).spec.selector.namespaces).toEqual([stage.namespace]);

  const report = (name, desiredPhase, holding, injectedCount = 1) => {
    const conditions = ["Selected", "AllInjected", "AllRecovered", "Paused"].map((type) => ({
      type,
      status: holding.includes(type) ? "True" : "False",
    }));
    const record = {
      id: `${stage.namespace}/a`,
      selectorKey: ".",
      phase: "Injected",
      injectedCount,
      recoveredCount: 0,
    };
    return stage.patch(
      networkChaos,
      { status: { conditions, experiment: { desiredPhase, containerRecords: [record] } } },
      name,
    );
  };
  await report("f0", "Run", ["Selected", "AllInjected"]);
  await stage.when(({ phase }) => phase === "Running", "f0", chaosObjects);
  await report("f0", "Stop", ["Selected", "AllRecovered"]);
  await report("f1", "Stop", ["Selected", "AllRecovered"], 0);
  await report("f2", "Run", ["Selected", "Paused"]);
  await report("f3", "Stop", []);
  await stage.delete(networkChaos, "f4");
  const endings = [
    /has had its duration/,
    /never injected/,
    /was paused/,
    /selects no pod/,
    /was deleted before it ended/,
  ];
  for (const [index, ending] of endings.entries()) {
    expect(await stage.outcome(`f${index}`, chaosObjects)).toMatchObject({
      phase: index === 0 ? "Success" : "Failed",
      message: expect.stringMatching(ending),
    });
    await stage.gone(networkChaos, `f${index}`);
  }
  await stage.delete(chaosObjects, "f5");
  await stage.gone(networkChaos, "f5");

  // Chaos Mesh keeps its finalizer until it has lifted the fault, and a Delete must wait for that.
  const fault = {
    name: "slow",
    action: "Chaos",
    chaos: { templateRef: "frisbee.system.chaos.network.delay" },
  };
  await stage.scenario([fault, teardown(["slow"], { running: ["slow"] })]);
  await until(() => stage.get(networkChaos, "slow"));
  await stage.patch(networkChaos, { metadata: { finalizers: ["chaos-mesh/records"] } }, "slow");
  await report("slow", "Run", ["Selected", "AllInjected"]);
  await until(async () => (await stage.get(networkChaos, "slow")).metadata.deletionTimestamp);
  const deleting = await stage.get(chaosObjects, "slow");
  await stage.patch(networkChaos, { metadata: { finalizers: null } }, "slow");
  expect(deleting?.metadata.finalizers).toEqual(["foregroundDeletion"]);
  expect((await stage.outcome("s", scenarios)).phase).toBe("Success");
});

test("install and the operator pass over a Scenario CRD that is still Frisbee's, until it is taken over", async ({
  bareStage: site,
  onTestFinished,
}) => {
  const install = (...flags) =>
    muster(["install", "--crds-only", "--kubeconfig", sandbox.kubeconfig, ...flags]);
  onTestFinished(() => install("--take-over"));
  const [{ metadata, spec }] = crds([scenario]);
  const { resourceVersion } = (await client.get(definitions, metadata)).metadata;
  await client.replace(definitions, { metadata: { name: metadata.name, resourceVersion }, spec });
  expect(await install()).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("passed over the CRD scenarios.frisbee.dev"),
  });
  expect(await site.muster("run", "examples/pipeline.yaml")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--take-over"),
  });
  const { output } = site.spawnOperator();
  await until(() => output.stderr.includes('"controller":"call","msg":"controller started"'));
  expect(output.stderr).toMatch(/"controller":"scenario".*controller passed over/);
  await site.killOperator();

  const begun = await site.scenario([]);
  await client.patch(
    scenarios,
    { ...begun.metadata, subresource: "status" },
    { status: { phase: "Pending", scheduledJobs: ["a"] } },
  );
  expect(await install("--take-over")).toMatchObject({ code: 0, stderr: "" });
  await site.startOperator();
  expect((await site.outcome("s", scenarios)).message).toMatch(/Frisbee's controller began this/);
});
