import { describe, expect, it } from "vitest";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { childrenOf } from "../../src/minicluster/controller/children/all.ts";
import { test } from "../support/fixtures.ts";
import { invalidSpecs } from "../support/invalid-specs.ts";
import { planOf } from "../support/plans.ts";
import { client } from "../support/site.ts";
import { flux, manifest, mpich } from "../support/specs.ts";

const dryRun = { dryRun: "All", fieldValidation: "Strict" };
const submit = (spec, name = "c") =>
  client.create(miniClusters, { metadata: { name, namespace: "default" }, spec }, dryRun);

describe("the API server refuses what muster validate refuses", () => {
  it.each(invalidSpecs)("$title", async ({ spec, field, name }) => {
    await expect(submit(spec, name)).rejects.toThrow(field);
  });
});

it("the longest name, the largest size and the largest script are admitted, and their children too", async () => {
  const spec = flux({ commands: { script: "#".repeat(900 * 1024) } }, { size: 10_000 });
  const name = "a".repeat(58);
  await submit(spec, name);
  const children = childrenOf(planOf(spec, name));
  expect(children.map(({ kind }) => kind.kind)).toEqual(expect.arrayContaining(["ConfigMap", "Job"]));
  for (const { kind, object } of children) {
    expect((await client.create(kind, object, dryRun)).kind).toBe(kind.kind);
  }
});

it("an explicit tasks: 0 survives, and no block is added that was not written", async () => {
  const { spec } = await submit({ tasks: 0, containers: [{ image: "app" }] });
  expect(spec.tasks).toBe(0);
  expect(Object.keys(spec)).not.toContain("flux");
});

test("an edit that could have no effect is refused, naming the field", async ({ bare }) => {
  const spec = flux({ command: "true" }, { size: 2 });
  await bare.create(spec);
  await bare.create(mpich({ command: "true" }), "fixed");
  const edited = await bare.kubectl(
    "apply",
    "-f",
    "-",
    manifest(flux({ command: "true", image: "other" }, { size: 2 })),
  );
  expect(edited.stderr).toContain("containers[].image cannot be changed");
  await expect(bare.edit({ maxSize: 4 })).rejects.toThrow("spec.maxSize");
  await expect(bare.edit({ flux: null })).rejects.toThrow("flux cannot be changed");
  await expect(bare.edit({ size: 0 })).rejects.toThrow("spec.size");
  await expect(bare.edit({ size: 2, tasks: 0 }, "fixed")).rejects.toThrow(
    "with runtime: mpich, size cannot be changed",
  );
  expect((await bare.kubectl("scale", "mc/c", "--replicas=0")).code).toBe(1);
  await bare.edit({
    size: 7,
    suspend: true,
    cleanup: true,
    ttlSecondsAfterFinished: 1,
    startTimeoutSeconds: 1,
  });
  expect((await bare.kubectl("apply", "-f", "-", manifest(spec))).code).toBe(0);
});

test("what has no effect is reported in status and in an Event", async ({ site }) => {
  const spec = flux({ command: "curl db.flux-service.default" }, { interactive: true, suspend: true });
  await site.create(spec);
  const { message } = (await site.reaches({ phase: "Suspended" })).conditions.find(
    ({ type }) => type === "Warning",
  );
  expect(message).toContain("spec.containers[0].command: has no effect in an interactive cluster");
  expect(message).toContain("mentions .flux-service., but the pods' subdomain is c");
  await expect.poll(() => site.eventReasons(), { timeout: 60_000 }).toContain("Warning");
});
