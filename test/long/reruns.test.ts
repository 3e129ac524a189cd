import { expect } from "vitest";
import { jobs, pods, secrets } from "../../src/kube/resources.ts";
import { clusterTest, viewTest } from "../support/fixtures.ts";
import { killContainer, killPodSandbox } from "../support/node.ts";
import { deletePod, evict, injectSidecar, markedWork, startMarkedWork } from "../support/outcomes.ts";
import { images, mpich, untilGo, view } from "../support/specs.ts";
import { until } from "../support/until.ts";

/** A preStop hook that outlasts the grace period, and freezes the scripts so that only SIGKILL ends them. */
const deaf = { lifeCycle: { preStopExec: "kill -STOP -1; sleep 60" } };
const isMarked = (pod) =>
  pod?.status.conditions?.some(({ type, status }) => type === "muster/Replaceable" && status === "True");

clusterTest(
  "a container that is killed for no known cause is not run again, even with no operator",
  async ({ site }) => {
    await startMarkedWork(site);
    await site.killOperator();
    const lead = await site.pod(0);
    await killContainer(lead);
    await site.jobCondition("Failed");
    await site.startOperator();
    expect(await site.ended()).toMatchObject({
      reason: "OutcomeUnknown",
      attempts: 1,
      failure: { pod: lead.metadata.name, node: lead.spec.nodeName, signal: "SIGKILL" },
    });
    expect(await site.list(pods)).toHaveLength(1);
  },
);

clusterTest(
  "a lead that is deleted and then killed is lost, and its back-off and attempts are shown",
  async ({ site }) => {
    await startMarkedWork(site, {}, deaf);
    const lead = await site.pod(0);
    await deletePod(lead);
    await until(async () => isMarked(await site.pod(0)));
    await killContainer(lead);
    const waiting = await until(async () => {
      const status = await site.status();
      return (status.completionTime || status.message.includes("backs off for up to 10 s")) && status;
    });
    expect(waiting).toMatchObject({ reason: "PodLost", waitingSince: expect.any(String) });
    await until(() => site.lines("starts").length === 2);
    expect((await site.pod(0)).metadata.annotations["muster/earlier-attempts"]).toBe("1");
    site.write("go");
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
  },
);

clusterTest(
  "pods that the kubelet leaves pending for ever after a node's restart are replaced",
  async ({ site }) => {
    // The missing Secret holds each pod between its init container and its main one.
    const initContainers = [{ name: "first", image: images.mpi, command: ["true"] }];
    const containers = [{ name: "c", envFrom: [{ secretRef: { name: "late" } }] }];
    await site.create(markedWork(site, { size: 2, podTemplate: { spec: { initContainers, containers } } }));
    for (const index of [0, 1]) {
      const isHeld = (pod) =>
        pod?.status.containerStatuses?.[0].state.waiting.reason === "CreateContainerConfigError";
      await until(async () => isHeld(await site.pod(index)));
      await killPodSandbox(await site.pod(index));
    }
    await until(
      async () => (await site.list(pods)).filter(({ status }) => status.phase === "Failed").length === 2,
    );
    await site.add(secrets, "late", {});
    site.write("go");
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 1 });
    expect(site.lines("starts").sort()).toEqual(["c-0", "c-1"]);
  },
);

clusterTest(
  "an evicted worker is replaced, and the Job itself counts it against backoffLimit",
  async ({ site }) => {
    await startMarkedWork(site, { size: 2, backoffLimit: 1 }, { lifeCycle: { preStopExec: "sleep 3" } });
    await evict(await site.pod(1));
    await until(() => site.lines("starts").length === 4);
    const { spec, status } = await site.get(jobs);
    expect([spec.backoffLimit, status.failed]).toEqual([1, 1]);
    const second = await site.pod(1);
    await evict(second);
    expect(await site.ended()).toMatchObject({
      reason: "BackoffLimitExceeded",
      failure: { pod: second.metadata.name },
      message: expect.stringContaining("backoffLimit (1)"),
    });
  },
);

clusterTest(
  "the worker that was one too many is named, though it has gone by the time that the Job fails",
  async ({ site }) => {
    await startMarkedWork(
      site,
      { size: 2, backoffLimit: 0 },
      { lifeCycle: { preStopExec: "until [ -e /shared/stop ]; do sleep 0.2; done" } },
    );
    const worker = await site.pod(1);
    await evict(worker);
    await site.reaches({ reason: "PodLost" });
    site.operator.child.kill("SIGSTOP");
    site.write("stop");
    await until(async () => (await site.list(pods)).length === 0);
    site.operator.child.kill("SIGCONT");
    expect(await site.ended()).toMatchObject({
      reason: "BackoffLimitExceeded",
      message: expect.stringContaining("the last was rank 1: its pod was evicted"),
      failure: { pod: worker.metadata.name },
    });
  },
);

clusterTest(
  "work that has succeeded is not run again by a suspension during its post hook",
  async ({ site }) => {
    const post = "touch /shared/posting; until [ -e /shared/stop ]; do sleep 0.2; done";
    await startMarkedWork(site, {}, { commands: { post } });
    site.write("go");
    await until(() => site.has("posting"));
    await site.edit({ suspend: true });
    await until(async () => (await site.pod(0)).metadata.deletionTimestamp);
    site.write("stop");
    await until(async () => (await site.list(pods)).length === 0);
    await site.edit({ suspend: false });
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 1 });
    expect(site.lines("starts")).toHaveLength(1);
  },
);

clusterTest(
  "a lead that was lost for good is named, though the watch on pods is behind the Job",
  async ({ site }) => {
    await startMarkedWork(site, { backoffLimit: 0 });
    const lead = await site.pod(0);
    const watches = [...site.proxy.watches].filter(({ url }) => url.includes("/pods"));
    for (const watch of watches) watch.stall();
    // The operator's list is answered only once the pod has gone.
    const isPodList = ({ isWatch, url }) => !isWatch && url.includes("/pods?");
    let hasListed = false;
    site.proxy.before = async (request) => {
      if (!isPodList(request)) return;
      await until(async () => (await site.list(pods)).length === 0);
      hasListed = true;
    };
    await evict(lead);
    await until(() => hasListed);
    for (const watch of watches) watch.cut();
    expect(await site.ended()).toMatchObject({
      reason: "BackoffLimitExceeded",
      failure: { pod: lead.metadata.name },
    });
  },
);

clusterTest(
  "a pod that never started can be suspended and deleted without failing the Job",
  async ({ site }) => {
    const blocked = { secrets: { TOKEN: { name: "token", key: "value" } } };
    await site.create(markedWork(site, {}, blocked));
    await site.reaches({ reason: "ContainerBlocked" });
    await site.edit({ suspend: true });
    await until(async () => (await site.list(pods)).length === 0);
    await site.edit({ suspend: false });
    await until(async () => isMarked(await site.pod(0)));
    await site.killOperator();
    const first = await site.pod(0);
    await deletePod(first);
    await until(async () => (await site.get(jobs)).status.failed);
    await site.startOperator();
    await site.kubectl("create", "secret", "generic", "token", "--from-literal=value=x");
    site.write("go");
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 1 });
  },
);

clusterTest("a pod that the kubelet refuses to admit is replaced", async ({ site }) => {
  await site.complete(mpich({ command: "true" }), "probe");
  const { nodeName } = (await site.pod(0, "probe")).spec;
  const main = { command: "true", resources: { requests: { cpu: "10000" } } };
  expect(
    await site.complete(mpich(main, { backoffLimit: 1, podTemplate: { spec: { nodeName } } })),
  ).toMatchObject({
    reason: "BackoffLimitExceeded",
    message: expect.stringContaining("enough resource: cpu"),
  });
});

const smallScratch = {
  podTemplate: {
    spec: {
      volumes: [{ name: "scratch", emptyDir: { sizeLimit: "1Mi" } }],
      containers: [{ name: "c", volumeMounts: [{ name: "scratch", mountPath: "/scratch" }] }],
    },
  },
};
const overfill = "head -c 4M /dev/zero >/scratch/big; sleep 600";

clusterTest("work that is evicted for filling its emptyDir is not run again", async ({ site }) => {
  const script = `hostname >>/shared/starts; ${overfill}`;
  await site.create(markedWork(site, smallScratch, { commands: { script } }));
  expect(await site.ended()).toMatchObject({
    reason: "OutcomeUnknown",
    message: expect.stringContaining('EmptyDir volume "scratch" exceeds the limit'),
  });
  await site.jobCondition("Failed");
  expect(site.lines("starts")).toHaveLength(1);
});

clusterTest("work that has ended keeps its result when its pod is then evicted", async ({ site }) => {
  const commands = { script: "hostname >>/shared/starts; exit 3", post: `${untilGo}; ${overfill}` };
  await site.create(markedWork(site, smallScratch, { commands }));
  // The kubelet sometimes loses an evicted pod's report. Only the lead's notice has the result then.
  await site.reaches({ message: "the work exited with 3; the pods are finishing" });
  site.write("go");
  expect(await site.ended()).toMatchObject({ reason: "WorkloadFailed", exitCode: 3, attempts: 1 });
  await site.jobCondition("Failed");
  expect(site.lines("starts")).toHaveLength(1);
});

clusterTest("a lost pod is replaced although an injected sidecar keeps it running", async ({ site }) => {
  injectSidecar(site);
  await startMarkedWork(site);
  await site.shell("(sleep 1; kill -TERM 1) &>/dev/null &");
  await until(() => site.lines("starts").length === 2);
  site.write("go");
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
});

viewTest("a view that may not run as root fails at once, with the remedy", async ({ site }) => {
  await site.create(view({ command: "true", securityContext: { runAsNonRoot: true } }));
  expect(await site.ended()).toMatchObject({
    reason: "StartFailed",
    message: expect.stringMatching(/^container flux-view has runAsNonRoot.*set runAsUser/),
  });
});
