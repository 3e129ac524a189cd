import { expect } from "vitest";
import { clusters } from "../../src/frisbee/cluster/api/cluster.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { templates } from "../../src/frisbee/template/api/template.ts";
import { configMaps } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { frisbeeManifest } from "../support/frisbee-site.ts";
import { serviceStep, teardown } from "../support/scenario-site.ts";
import { client } from "../support/site.ts";
import { flux, manifest } from "../support/specs.ts";

const core = (kind, name, fields) => ({ apiVersion: "v1", kind, metadata: { name }, ...fields });
const settings = (value) => core("ConfigMap", "settings", { data: { value } });
const passing = frisbeeManifest("Scenario", "s", { actions: [teardown([])] });

const run = (site, objects, ...flags) =>
  site.startMuster("run", ["-", ...flags], JSON.stringify({ kind: "List", items: objects })).done;

const refusal = (changes) => ({
  code: 2,
  stderr: expect.stringMatching(new RegExp(`: ${changes} ha(s|ve) changed since .*; add --replace`)),
});

clusterTest("work that has ended is refused once an object beside it has changed", async ({ stage }) => {
  const secret = (value) => core("Secret", "login", { stringData: { value } });
  const address = (port) => core("Service", "db", { spec: { clusterIP: "None", ports: [{ port }] } });
  const first = [passing, settings("1"), secret("1"), address(1)];
  expect((await run(stage, first)).code).toBe(0);
  expect(await run(stage, first)).toMatchObject({ code: 0, stderr: expect.stringContaining("run already") });
  const second = [passing, settings("2"), secret("2"), address(2)];
  const all = "configmap/settings, secret/login, service/db";
  expect(await run(stage, second)).toMatchObject(refusal(all));
  expect((await stage.get(configMaps, "settings")).data.value).toBe("1");
  // The cluster's objects now match the input, and the outcome is still that of the earlier ones.
  await stage.kubectl("apply", "-f", "-", { apiVersion: "v1", kind: "List", items: second.slice(1) });
  expect(await run(stage, second)).toMatchObject(refusal(all));
  expect((await run(stage, second, "--replace")).code).toBe(0);
  expect((await run(stage, second)).code).toBe(0);
});

clusterTest("work is refused once a Template that it began with has changed", async ({ stage }) => {
  const template = (name, image) => frisbeeManifest("Template", name, { service: stage.podSpec({ image }) });
  const later = { ...serviceStep("a"), service: { templateRef: "app" }, depends: { after: "1h" } };
  const scenario = frisbeeManifest("Scenario", "s", { actions: [later, teardown([], { success: ["a"] })] });
  const cluster = (line) =>
    frisbeeManifest("Cluster", "pool", {
      templateRef: "sh",
      inputs: [{ line }],
      schedule: { event: { state: "false" } },
    });
  for (const object of [template("app", "one"), scenario, cluster("true")])
    await stage.kubectl("create", "-f", "-", object);
  await stage.stepReaches("a", "Waiting");
  await stage.when(({ inputs }) => inputs, "pool", clusters);
  expect(await run(stage, [scenario, template("app", "two")], "-d")).toMatchObject(refusal("template/app"));
  expect((await run(stage, [scenario, template("app", "one"), template("other", "two")], "-d")).code).toBe(0);
  await stage.patch(templates, { spec: template("app", "two").spec }, "app");
  expect(await run(stage, [scenario], "-d")).toMatchObject(refusal("template/app"));
  expect(await run(stage, [cluster("false")], "-d")).toMatchObject(refusal("spec.inputs"));
  expect((await stage.get(scenarios, "s")).status.templates.app.service.containers[0].image).toBe("one");
});

clusterTest(
  "a job's inputs are its spec and what it names, but not what only others name",
  async ({ site }) => {
    const volumes = { settings: { path: "/settings", configMapName: "settings" } };
    const spec = flux({ command: "true", volumes }, { size: 2, maxSize: 3, suspend: true });
    const [job, other] = [manifest(spec), manifest(flux({ command: "true" }, { suspend: true }), "other")];
    await site.add(configMaps, "settings", { data: { value: "1" } });
    expect((await run(site, [job, other], "-d")).code).toBe(0);
    await site.patch(configMaps, { data: { value: "2" } }, "settings");
    expect(await run(site, [job], "-d")).toMatchObject(refusal("configmap/settings"));
    expect((await run(site, [job, other, settings("1")], "-d")).code).toBe(0);
    await site.killOperator();
    const status = { namespace: site.namespace, name: "c", subresource: "status" };
    await client.patch(miniClusters, status, { status: { phase: "Succeeded" } });
    expect(await run(site, [manifest({ ...spec, size: 3 })], "-d")).toMatchObject(refusal("spec.size"));
    expect(await run(site, [other, job, settings("3")], "-d")).toMatchObject({
      stderr: expect.stringContaining("since c was started"),
    });
  },
);
