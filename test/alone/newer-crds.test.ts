import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { frisbeeServices } from "../../src/frisbee/service/api/service.ts";
import { batches } from "../../src/infinispan/api/batch.ts";
import { crds } from "../../src/install/crds.ts";
import { definitions, jobs, pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { stuck } from "../support/batch-site.ts";
import { test } from "../support/fixtures.ts";
import { onWeb } from "../support/frisbee-site.ts";
import { client } from "../support/site.ts";
import { mpich, untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

const isOutdated = (status) => !!status?.conditions?.some(({ type }) => type === "OperatorOutdated");

/** Installs the CRDs as a later version might have them, with one more field that has a default, or else as they are. */
async function installCrds(site, objects, isNewer) {
  for (const crd of crds()) {
    const { spec } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
    if (isNewer) spec.properties = { ...spec.properties, later: { type: "integer", default: 1 } };
    await client.apply(definitions, crd);
  }
  for (const [kind, spec] of objects) {
    const probe = { metadata: { name: "probe", namespace: site.namespace }, spec };
    await until(
      async () => "later" in (await client.create(kind, probe, { dryRun: "All" })).spec === isNewer,
    );
  }
}

test("an operator that is older than its CRDs says so, starts nothing, follows what runs, and fails nothing", async ({
  bareFrisbee: site,
  onTestFinished,
}) => {
  site.controllers = ["minicluster", "call", "service", "batch"];
  const objects = [
    [miniClusters, mpich({ command: "true" })],
    [calls, onWeb("echo ran >>/shared/new")],
    [frisbeeServices, site.podSpec()],
    [batches, stuck()],
  ];
  const statusOf = async (kind, name) => (await site.get(kind, name)).status;
  onTestFinished(() => installCrds(site, [], false));
  await site.startOperator();
  await site.targets(2);
  await site.create(mpich({ commands: { script: `${untilGo}; exit 3` }, volumes: site.volumes }), "running");
  await site.call(onWeb("true"), "ended");
  await site.reaches({ phase: "Running" }, "running");
  const ended = await site.outcome("ended");
  await site.killOperator();

  await installCrds(site, objects, true);
  await site.startOperator();
  for (const [kind, spec] of objects) await site.add(kind, `new-${kind.plural}`, { spec });
  for (const [kind] of objects) {
    await until(async () => isOutdated(await statusOf(kind, `new-${kind.plural}`)));
    expect(await statusOf(kind, `new-${kind.plural}`)).toMatchObject({
      phase: kind === batches ? "Initializing" : "Pending",
      message: expect.stringContaining("the operator is older than its CRD, and does not know spec.later"),
    });
  }
  await until(async () => isOutdated(await site.status("running")));
  expect((await site.status("running")).phase).toBe("Running");
  site.write("go");
  expect(await site.ended("running")).toMatchObject({ reason: "WorkloadFailed", exitCode: 3, attempts: 1 });
  expect(await statusOf(calls, "ended")).toEqual(ended);
  const children = [...(await site.list(jobs)), ...(await site.list(pods))].map(
    ({ metadata }) => metadata.name,
  );
  expect(children).toContain("running");
  expect([children.filter((name) => name.startsWith("new-")), site.has("new")]).toEqual([[], false]);
  expect((await site.eventReasons()).filter((reason) => reason === "OperatorOutdated")).toHaveLength(5);

  // Once the operator knows every field again, the objects that waited start.
  await site.killOperator();
  await installCrds(site, objects, false);
  await site.startOperator();
  expect((await site.ended("new-miniclusters")).phase).toBe("Succeeded");
  expect((await site.outcome("new-calls")).phase).toBe("Success");
  await site.when(({ phase }) => phase === "Running", "new-services", frisbeeServices);
  await until(async () => (await statusOf(batches, "new-batches")).jobUID);
  for (const [kind] of objects) expect(isOutdated(await statusOf(kind, `new-${kind.plural}`))).toBe(false);
});
