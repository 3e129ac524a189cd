import { expect } from "vitest";
import { configMaps, jobs, pods, secrets, services } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { flux, mpich } from "../support/specs.ts";
import { until } from "../support/until.ts";

const unscheduled = { pod: { schedulerName: "nobody" } };
const warning = ({ conditions }) => conditions?.find(({ type }) => type === "Warning")?.message;

clusterTest("a Job deleted before status could record it is not made again either", async ({ site }) => {
  site.proxy.after = ({ method, url }) => method === "POST" && url.includes("/jobs") && site.killOperator();
  await site.create(mpich({ command: "true" }, unscheduled));
  await until(() => site.get(jobs));
  await site.operator.done;
  await site.delete(jobs);
  await site.startOperator();
  expect((await site.ended()).reason).toBe("OutcomeUnknown");
  await until(async () => (await site.list(jobs)).length === 0);
});

clusterTest(
  "a deleted ConfigMap or Service is restored as it first was, and all go with their owner",
  async ({ site }) => {
    await site.create(flux({}, { size: 3, ...unscheduled }));
    await site.reaches({ size: 3 });
    await site.edit({ size: 1 });
    await site.reaches({ size: 1 });
    for (const [kind, name] of [
      [configMaps, "c-entrypoint"],
      [services, "c"],
    ]) {
      const before = await site.get(kind, name);
      await site.delete(kind, name);
      const after = await until(() => site.get(kind, name));
      expect(after.metadata.uid).not.toBe(before.metadata.uid);
      expect([after.data, after.spec]).toEqual([before.data, before.spec]);
    }
    const childKinds = [configMaps, services, secrets, jobs, pods];
    const count = async (kind) => (await site.list(kind, "muster/minicluster")).length;
    for (const kind of childKinds) await until(async () => (await count(kind)) > 0);
    await site.delete(miniClusters);
    for (const kind of childKinds) await until(async () => (await count(kind)) === 0);
  },
);

clusterTest("clusters share a named Service, and the one that remains takes it on", async ({ site }) => {
  const spec = mpich({ command: "true" }, { ...unscheduled, network: { headlessName: "shared" } });
  await site.create(spec);
  await site.reaches({ phase: "Starting" });
  await site.create(spec, "second");
  expect(warning(await site.reaches({ phase: "Starting" }, "second"))).toBeUndefined();
  const { selector } = (await site.get(services, "shared")).spec;
  expect((await until(() => site.pod(0, "second"))).metadata.labels).toMatchObject(selector);
  await site.delete(miniClusters);
  await until(
    async () => (await site.get(services, "shared"))?.metadata.ownerReferences[0].name === "second",
  );
});

clusterTest(
  "another's Service is verified, and one that is being deleted is not taken as present",
  async ({ site }) => {
    await site.add(services, "c", { spec: { ports: [{ port: 80 }] } });
    await site.add(services, "going", {
      metadata: { finalizers: ["example.com/hold"] },
      spec: { clusterIP: "None" },
    });
    await site.delete(services, "going");
    for (const name of ["c", "going"]) await site.create(mpich({ command: "true" }, unscheduled), name);
    expect(warning(await site.reaches({ phase: "Starting" }))).toBe("the existing Service c is not headless");
    await site.reaches(
      { reason: "NameConflict", message: "the Service going is still being deleted" },
      "going",
    );
    await site.patch(services, { metadata: { finalizers: null } }, "going");
    await site.reaches({ phase: "Starting" }, "going");
  },
);
