import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { infinispans } from "../src/infinispan/api/clusters.ts";
import { definitions, jobs, serviceAccounts, statefulSets } from "../src/kube/resources.ts";
import { infinispanDefinition, reasonOf, stable } from "./support/batch-site.ts";
import { clusterTest, infinispanTest, test } from "./support/fixtures.ts";
import { helmStatefulSet, startServer } from "./support/infinispan-server.ts";
import { client } from "./support/site.ts";
import { corpus } from "./support/specs.ts";
import { until } from "./support/until.ts";

const spec = { cluster: "db", config: "ls" };
const absent = { image: "localhost/absent:1" };

// This test deletes the Infinispan CRD, so every test that needs the CRD must follow it in this file.
test("the operator starts without the Infinispan CRD, and says what it waits for at each step", async ({
  bareBatch: site,
}) => {
  await client.delete(definitions, infinispanDefinition);
  await until(async () => !(await client.get(definitions, infinispanDefinition.metadata)));
  await site.startOperator();
  await site.batch(spec);
  expect((await site.says(/there is no Infinispan and no Helm release named db/)).phase).toBe("Initializing");
  const { metadata } = await site.infinispan("db", { status: {} });
  await site.says(/not stable: its condition PreliminaryChecksPassed is False/);
  const report = (status) => site.patch(infinispans, { status }, "db");
  await report({ conditions: [...stable, { type: "Upgrade", status: "Unknown", message: "asking" }] });
  await site.says(/its condition Upgrade is Unknown \(asking\)/);
  await report({ conditions: stable });
  await site.says(/has no image yet/);
  expect(await site.list(jobs)).toEqual([]);
  await report({ operand: absent });
  expect(await site.says(/localhost\/absent:1/)).toMatchObject({
    phase: "Initialized",
    clusterUID: metadata.uid,
  });
  expect(await site.eventReasons()).toEqual(["ResourceNotReady"]);
});

clusterTest(
  "the cluster is checked again just before the Job, and one that was replaced fails the Batch",
  async ({ batch: site }) => {
    const { metadata } = await site.infinispan("db", { spec: absent });
    site.proxy.after = async ({ body }) => {
      if (body.includes("clusterUID") && !body.includes("Stopping"))
        await site.patch(
          infinispans,
          { status: { conditions: [...stable, { type: "Stopping", status: "True" }] } },
          "db",
        );
      if (body.includes("Stopping")) site.proxy.after = undefined;
    };
    await site.batch(spec);
    expect((await site.says(/Stopping is True/)).phase).toBe("Initialized");
    await site.delete(infinispans, "db");
    const next = await site.add(infinispans, "db", { spec: absent, status: { conditions: stable } });
    expect((await site.ended()).reason).toBe(
      `the cluster's UID was ${metadata.uid}, and is now ${next.metadata.uid}`,
    );
    expect(await site.list(jobs)).toEqual([]);
  },
);

clusterTest(
  "the Job has upstream's names and mounts, and the cluster's labels, identity and placement",
  async ({ batch: site }) => {
    const tolerations = [{ key: "cache", operator: "Exists" }];
    const annotations = {
      "infinispan.org/operatorPodTargetLabels": "team, blank,app",
      "infinispan.org/podTargetLabels": "absent",
      "infinispan.org/podTargetAnnotations": " note ",
      note: " hello ",
    };
    const set = helmStatefulSet("db", {});
    Object.assign(set.spec, { replicas: 0 }).template.spec.imagePullSecrets = [{ name: "pull" }];
    await site.add(statefulSets, "db", set);
    await site.infinispan("db", {
      metadata: { labels: { team: "a", blank: "", app: "infinispan-pod", other: "b" }, annotations },
      spec: { ...absent, serviceAccountName: "runner", scheduling: { tolerations } },
    });
    await site.batch(spec);
    await site.says(/serviceaccount "runner" not found/);
    await site.add(serviceAccounts, "runner", {});
    const {
      spec: { backoffLimit, template },
    } = await site.job();
    const own = Object.entries(template.metadata.labels).filter(
      ([name]) => !/job-name|controller-uid/.test(name),
    );
    expect(Object.fromEntries(own)).toEqual({
      infinispan_cr: "db",
      clusterName: "db",
      team: "a",
      infinispan_batch: "c",
      app: "infinispan-batch-pod",
    });
    expect(backoffLimit).toBe(0);
    expect(template.metadata.annotations).toMatchObject({
      note: "hello",
      "sidecar.istio.io/nativeSidecar": "true",
    });
    expect(template.spec).toMatchObject({
      restartPolicy: "Never",
      serviceAccountName: "runner",
      tolerations,
      imagePullSecrets: [{ name: "pull" }],
    });
    expect(template.spec.containers).toMatchObject([{ name: "batch", ...absent }]);
    expect(template.spec.containers[0].volumeMounts.slice(0, 2)).toEqual([
      { name: "batch-volume", mountPath: "/etc/batch" },
      { name: "admin-identities-volume", mountPath: "/etc/security/admin" },
    ]);
    expect(template.spec.volumes.slice(0, 2)).toMatchObject([
      { configMap: { name: "c" } },
      { secret: { secretName: "db-generated-operator-secret" } },
    ]);
  },
);

clusterTest("a release that is scaled down or not ready is waited for", async ({ batch: site }) => {
  const set = helmStatefulSet("db", { container: absent });
  await site.add(statefulSets, "db", { ...set, spec: { ...set.spec, replicas: 0 } });
  await site.batch(spec);
  await site.says(/the Helm release db is not stable: it is scaled to 0/);
  await site.patch(statefulSets, { spec: { replicas: 1 } }, "db");
  expect(reasonOf(await site.says(/0 of 1 pods are ready/))).toBe("ResourceNotReady");
});

infinispanTest("a script fills a cache of an Infinispan resource", async ({ batch: site }) => {
  await startServer();
  await site.infinispan("db");
  const cache = site.namespace;
  const status = await site.finish({
    cluster: "db",
    config: `create cache --template=text ${cache}\nput --cache=${cache} k v`,
  });
  expect([status.phase, await site.rest(`caches/${cache}/k`)]).toEqual(["Succeeded", "v"]);
});

infinispanTest("upstream's manifests run unchanged", async ({ batch: site, skip }) => {
  skip(!existsSync(corpus), "upstream's files are not at MUSTER_CORPUS");
  await startServer();
  await site.infinispan("example-infinispan");
  await site.rest("caches/mycache", "DELETE");
  await site.rest("counters/batch-counter", "DELETE");
  await site.kubectl("apply", "-f", join(corpus, "batch"));
  for (const name of ["example-batch-cm", "example-batch-inline"])
    expect(await site.ended(name)).toMatchObject({ phase: "Succeeded" });
  expect([await site.rest("caches/mycache/hola"), await site.rest("counters/batch-counter")]).toEqual([
    "mundo",
    "5",
  ]);
});
