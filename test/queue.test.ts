import { expect } from "vitest";
import { scenarios } from "../src/frisbee/scenario/api/status.ts";
import { definitions, jobs, pods } from "../src/kube/resources.ts";
import { miniClusters } from "../src/minicluster/api/minicluster.ts";
import { podGroups } from "../src/minicluster/api/pod-groups.ts";
import { muster } from "./support/cli.ts";
import { clusterTest } from "./support/fixtures.ts";
import { client } from "./support/site.ts";
import { flux, images, manifest, mpich, openmpi, untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

// These tests stand in for Kueue and the gang schedulers, by making the writes that they make.
// long/alone/kueue.test.ts has the real Kueue.

const jobLabels = { "kueue.x-k8s.io/queue-name": "team" };
const jobWrites = (site) =>
  site.proxy.work().filter(({ method, url }) => method !== "GET" && url.includes("/jobs/"));

/** Kueue's webhook suspends a Job as it is created. */
function suspendOnCreate(site) {
  site.proxy.before = (request) => {
    if (request.method !== "POST" || !request.url.includes("/jobs")) return;
    const job = JSON.parse(request.body);
    request.body = JSON.stringify({ ...job, spec: { ...job.spec, suspend: true } });
  };
}

function admit(site, spec = {}) {
  const template = {
    metadata: { annotations: { "kueue.x-k8s.io/workload": "job-c" } },
    spec: { tolerations: [{ key: "flavor", operator: "Exists" }] },
  };
  return site.patch(jobs, { spec: { suspend: false, template, ...spec } });
}

async function queued(site, spec) {
  suspendOnCreate(site);
  await site.create(spec);
  const status = await site.reaches({ phase: "Queued" });
  await until(async () => !(await site.get(jobs)).metadata.finalizers);
  // Removing the finalizer is a write, which shows that `jobWrites` would see a later one.
  expect(jobWrites(site)).not.toEqual([]);
  site.proxy.requests.length = 0;
  return status;
}

clusterTest(
  "a queued Job is left to its queue through admission, eviction and readmission",
  async ({ site }) => {
    const main = { commands: { script: `echo >>/shared/starts; ${untilGo}` }, volumes: site.volumes };
    const services = [{ name: "db", image: images.mpi, command: "trap exit TERM; sleep 600 & wait" }];
    const status = await queued(site, mpich(main, { size: 2, jobLabels, services, backoffLimit: 0 }));
    expect(status.message).toBe("waiting for admission to the queue team");
    expect(await site.list(pods)).toEqual([]);
    await admit(site);
    await site.reaches({ phase: "Running", ready: 2 });
    await until(() => site.read("starts").length === 2);
    expect(
      (await site.list(pods)).map(({ metadata }) => metadata.labels["kueue.x-k8s.io/queue-name"]),
    ).toEqual([undefined, undefined, undefined]);
    await site.patch(jobs, { spec: { suspend: true } });
    await site.reaches({ phase: "Queued" });
    await until(async () => (await site.list(pods)).length === 0);
    expect((await site.get(jobs)).status.completedIndexes).toBeUndefined();
    await site.patch(jobs, { spec: { suspend: false } });
    await until(() => site.read("starts").length === 4);
    site.write("go");
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
    expect(jobWrites(site)).toEqual([]);
  },
);

clusterTest(
  "no start timeout runs in the queue, and suspend is not written to a Job that a queue claimed",
  async ({ site }) => {
    await queued(site, mpich({ command: "true" }, { startTimeoutSeconds: 1 }));
    await site.edit({ suspend: true });
    const warned = await until(async () =>
      (await site.status()).conditions.find(({ type }) => type === "Warning"),
    );
    expect(warned.message).toContain("deactivate its Workload");
    await site.edit({ suspend: false });
    await site.reaches({ phase: "Queued", observedGeneration: 3 });
    expect(jobWrites(site)).toEqual([]);
  },
);

clusterTest("a partial admission is not undone, and the lead is told the size", async ({ site }) => {
  await queued(site, flux({}, { size: 4, jobLabels, pod: { schedulerName: "nobody" } }));
  await admit(site, { parallelism: 2, completions: 2 });
  await site.reaches({ phase: "Starting", size: 2 });
  await until(async () => (await site.pod(0))?.metadata.annotations["muster/size"] === "2");
  expect(jobWrites(site)).toEqual([]);
});

const unscheduled = { pod: { schedulerName: "nobody" } };
const warningOf = ({ conditions }) => conditions.find(({ type }) => type === "Warning")?.message;

clusterTest(
  "Kueue's labels on a MiniCluster or its Scenario reach the Job, and no others do",
  async ({ stage }) => {
    suspendOnCreate(stage);
    const kueue = { ...jobLabels, "kueue.x-k8s.io/priority-class": "low" };
    const metadata = { labels: { ...kueue, team: "ocean" } };
    const spec = mpich({ command: "true" });
    await stage.add(miniClusters, "c", { metadata, spec });
    await stage.add(scenarios, "s", { metadata, spec: { actions: [stage.jobStep("step", "true")] } });
    for (const name of ["c", "s-step"]) {
      const { message } = await stage.reaches({ phase: "Queued" }, name);
      expect(message).toBe("waiting for admission to the queue team");
      expect((await stage.get(jobs, name)).metadata.labels).toEqual({ ...kueue, "muster/minicluster": name });
    }
  },
);

clusterTest(
  "a queue that nothing serves gets a warning, and leaves suspend to the user",
  async ({ site }) => {
    expect((await site.submit("--queue team --dry-run", "true").done).stderr).toContain(
      "warning: Kueue is not installed",
    );
    await site.create(mpich({ command: "true" }, { jobLabels, ...unscheduled }));
    expect(warningOf(await site.reaches({ phase: "Starting" }))).toContain(
      "has not waited in the queue team",
    );
    await site.edit({ suspend: true });
    await site.reaches({ phase: "Suspended" });
    await site.edit({ suspend: false });
    await site.reaches({ phase: "Starting" });
  },
);

clusterTest("partial admission is refused by name where the work needs every pod", async ({ site }) => {
  const annotations = { "kueue.x-k8s.io/job-min-parallelism": "2" };
  const refusal = "with runtime: openmpi, kueue.x-k8s.io/job-min-parallelism cannot be honoured";
  const spec = openmpi({ command: "true" }, { size: 4, jobLabels, ...unscheduled });
  const inSpec = { ...spec, jobAnnotations: annotations };
  await expect(site.create(inSpec)).rejects.toThrow(refusal);
  const { code, stdout, stderr } = await muster(["validate", "-"], {
    input: JSON.stringify(manifest(inSpec)),
  });
  expect([code, stdout + stderr]).toEqual([2, expect.stringContaining(refusal)]);
  await site.add(miniClusters, "c", { metadata: { annotations }, spec });
  expect(await site.ended()).toMatchObject({
    reason: "InvalidSpec",
    message: expect.stringContaining(refusal),
  });
});

async function serve({ apiVersion, kind, plural }) {
  const [group, name] = apiVersion.split("/");
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const spec = {
    group,
    scope: "Namespaced",
    names: { kind, plural },
    versions: [{ name, served: true, storage: true, schema }],
  };
  return client.apply(definitions, { metadata: { name: `${plural}.${group}` }, spec });
}

clusterTest(
  "a gang waits for its scheduler's CRD, then gets a PodGroup with its priority and resources, which follows a shrink",
  async ({ site, onTestFinished }) => {
    await site.kubectl("delete", "crd", "podgroups.scheduling.volcano.sh", "--ignore-not-found");
    const priorityClassName = site.namespace;
    await site.kubectl("create", "priorityclass", priorityClassName, "--value=10");
    onTestFinished(() => site.kubectl("delete", "priorityclass", priorityClassName));
    const resources = { requests: { cpu: "1" }, limits: { cpu: "2", memory: "1Gi", "nvidia.com/gpu": "1" } };
    const sidecars = [{ name: "side", image: images.mpi, resources: { requests: { cpu: "100m" } } }];
    const gang = { scheduler: "volcano", queue: "research" };
    await site.create(
      flux({ resources }, { size: 3, gang, sidecars, podTemplate: { spec: { priorityClassName } } }),
    );
    expect((await site.reaches({ reason: "CreateRefused" })).message).toContain(
      "does not serve scheduling.volcano.sh/v1beta1",
    );
    await serve(podGroups.volcano);
    await site.reaches({ message: "ranks 0-2: waiting for volcano" });
    expect((await site.get(podGroups.volcano)).spec).toEqual({
      minMember: 3,
      queue: "research",
      priorityClassName,
      minResources: { cpu: "3300m", memory: String(3 * 2 ** 30), "nvidia.com/gpu": "3" },
    });
    expect((await site.pod(0)).metadata.annotations["scheduling.k8s.io/group-name"]).toBe("c");
    await site.edit({ size: 2 });
    await site.reaches({ size: 2 });
    expect((await site.get(podGroups.volcano)).spec).toMatchObject({
      minMember: 2,
      minResources: { cpu: "2200m" },
    });
  },
);

clusterTest("coscheduling gets a PodGroup of the quorum's size", async ({ site }) => {
  await serve(podGroups.coscheduling);
  await site.create(flux({}, { size: 3, minSize: 2, gang: { scheduler: "coscheduling" } }));
  const pod = await until(() => site.pod(0));
  expect([pod.metadata.labels["scheduling.x-k8s.io/pod-group"], pod.spec.schedulerName]).toEqual([
    "c",
    "scheduler-plugins-scheduler",
  ]);
  expect((await site.get(podGroups.coscheduling)).spec).toEqual({ minMember: 2 });
});
