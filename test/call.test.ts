import { expect } from "vitest";
import { calls } from "../src/frisbee/call/api/call.ts";
import { virtualObjects } from "../src/frisbee/call/api/virtual-object.ts";
import { frisbeeServices } from "../src/frisbee/service/api/service.ts";
import { events, pods } from "../src/kube/resources.ts";
import { clusterTest } from "./support/fixtures.ts";
import { onDb, onWeb } from "./support/frisbee-site.ts";
import { untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

const callables = (line) => ({ callables: { greet: { container: "main", command: ["sh", "-c", line] } } });
const trueConditions = ({ conditions }) =>
  conditions.filter(({ status }) => status === "True").map(({ type }) => type);

clusterTest("jobs are seen running, and results outlive the children", async ({ frisbee }) => {
  const line = `${untilGo}; echo secret of $(hostname); echo aside >&2`;
  await frisbee.service("db", callables(line));
  await frisbee.service("cache", callables(line));
  const spec = {
    callable: "greet",
    services: ["db", "cache", "db"],
    expect: [{ stdout: "db" }, { stderr: "^aside\\n$" }, {}],
  };
  await frisbee.call(spec, "c", { labels: { team: "a", "scenario.frisbee.dev/name": "outer" } });
  const running = await frisbee.when(
    ({ results }) => results?.filter(({ phase }) => phase === "Running").length === 3,
  );
  expect(running).toMatchObject({ phase: "Running", reason: "AtLeastOneJobIsRunning", scheduledJobs: 2 });
  expect(running.queuedJobs).toEqual(Array(3).fill(callables(line).callables.greet));
  expect(await frisbee.jobNames()).toEqual(["c-1", "c-2", "c-3"]);
  expect(await frisbee.get(virtualObjects, "c-2")).toMatchObject({
    metadata: {
      labels: {
        team: "a",
        "scenario.frisbee.dev/name": "outer",
        "scenario.frisbee.dev/component": "SUT",
        "scenario.frisbee.dev/created-by": "c",
      },
    },
    status: { phase: "Running", data: { info: "Callable 'cache/main'" } },
  });
  frisbee.write("go");
  const ended = await frisbee.outcome();
  expect(ended).toMatchObject({ phase: "Success", reason: "AllJobsAreSuccessful" });
  expect(trueConditions(ended)).toEqual(["AllJobsAreScheduled", "Complete", "AllJobsAreCompleted"]);
  await until(async () => (await frisbee.jobNames()).length === 0);
  const { results } = (await frisbee.get(calls)).status;
  expect(results[1]).toMatchObject({
    target: "cache",
    phase: "Success",
    exitCode: 0,
    stdout: "secret of cache\n",
    stderr: "aside\n",
  });
  expect(results[1].completionTime > results[1].startTime).toBe(true);
  const own = (await frisbee.list(events)).filter(({ involvedObject }) => involvedObject.kind === "Call");
  expect(own.map(({ reason, message }) => `${reason} ${message}`).sort()).toEqual([
    "Pending 3 jobs are queued",
    ...["VExecBegin", "VExecSuccess"].flatMap((reason) => [1, 2, 3].map((job) => `${reason} c-${job}`)),
  ]);
  expect(frisbee.operator.output.stderr).not.toContain("secret of");
});

clusterTest(
  "a failure stops the other commands, keeps ended jobs, and leaves the spec alone",
  async ({ frisbee }) => {
    await frisbee.targets(3);
    const line = `case $(hostname) in *1) ;; *2) ${untilGo}; echo broke >&2; exit 3;; *3) touch /shared/up; sleep 999;; esac`;
    const created = await frisbee.call(onWeb(line));
    await frisbee.when(({ results }) => results?.[0].phase === "Success" && results[2].phase === "Running");
    await frisbee.waitForProcess("sleep 999", "web-3");
    frisbee.write("go");
    const ended = await frisbee.outcome();
    expect(ended).toMatchObject({
      reason: "AtLeastOneJobHasFailed",
      message: "1 of 3 jobs failed: c-2, in web-2: exited with 3",
    });
    expect(trueConditions(ended)).toEqual([
      "AllJobsAreScheduled",
      "Failed",
      "UnexpectedTermination",
      "Stalled",
    ]);
    expect(ended.results).toMatchObject([
      { phase: "Success" },
      { phase: "Failed", reason: "CommandFailed", exitCode: 3, stderr: "broke\n" },
      { phase: "Failed", reason: "Cancelled", message: "cancelled; its process group was ended" },
    ]);
    expect(await frisbee.processes("web-3")).not.toContain("sleep 999");
    await until(async () => (await frisbee.jobNames()).join() === "c-1,c-2");
    expect((await frisbee.get(virtualObjects, "c-2")).status).toMatchObject({
      reason: "VExecFailed",
      data: { stderr: "broke\n" },
    });
    expect((await frisbee.get(calls)).spec).toEqual(created.spec);
    expect(await frisbee.eventReasons()).toEqual(expect.arrayContaining(["VExecFailed", "Suspended"]));
  },
);

clusterTest("tolerated failures are kept, and one more is too many", async ({ frisbee }) => {
  await frisbee.service();
  const failing = (file, tolerated) =>
    onDb(4, `echo >>/shared/${file}; [ $(wc -l </shared/${file}) -gt 2 ]`, {
      schedule: { sequential: true },
      tolerate: { failedJobs: tolerated },
    });
  expect(await frisbee.finish(failing("a", 2))).toMatchObject({
    phase: "Success",
    reason: "JobSuccessfulDespiteErrors",
  });
  await until(async () => (await frisbee.jobNames()).join() === "c-1,c-2");
  const tooMany = await frisbee.finish(failing("b", 1), "d");
  expect(tooMany).toMatchObject({ phase: "Failed", reason: "TooManyJobsHaveFailed", scheduledJobs: 1 });
  expect(tooMany.message).toContain("2 of 4 jobs failed (d-1, d-2)");
  expect(frisbee.read("b")).toBe("\n\n");
});

clusterTest(
  "a target that is missing or starting is waited for, and delays no other Call",
  async ({ frisbee }) => {
    await Promise.all(
      Array.from({ length: 20 }, (_, index) =>
        frisbee.call({ callable: "greet", services: ["never"] }, `stuck-${index}`),
      ),
    );
    await frisbee.call({ callable: "greet", services: ["db"] });
    expect(await frisbee.says(/waiting for the Service db to exist/)).toMatchObject({
      phase: "Pending",
      reason: "WaitingForTarget",
    });
    const [main] = frisbee.podSpec().containers;
    await frisbee.service("db", {
      ...callables("true"),
      initContainers: [{ ...main, name: "init", command: ["sh", "-c", untilGo] }],
    });
    await frisbee.says(/waiting for the Service db: pulling images/);
    frisbee.write("go");
    expect((await frisbee.outcome()).phase).toBe("Success");
    expect((await frisbee.finish({ callable: "other", services: ["db"] }, "d")).message).toBe(
      "spec.callable: the Service db has no callable other; it has greet",
    );
    // The Calls that wait for one Service share a watch.
    const watchesOfTarget = () =>
      [...frisbee.proxy.watches].filter(({ url }) => url.includes("never")).length;
    await until(() => watchesOfTarget() === 1);
    await frisbee.kubectl("delete", "calls", "--all", "--wait=false");
    await until(() => watchesOfTarget() === 0);
  },
);

clusterTest("macros become a job for each Service, judged by their own entry", async ({ frisbee }) => {
  const member = { labels: { "scenario.frisbee.dev/created-by": "pool" } };
  for (const name of ["pool-10", "pool-2"]) await frisbee.service(name, callables("hostname"), member);
  const services = [".cluster.pool.all", ".cluster.pool.one", "pool-2"];
  const { results, phase } = await frisbee.finish({
    callable: "greet",
    services,
    expect: [{ stdout: "^pool" }, { stdout: "ool" }, { stdout: "-2" }],
  });
  expect(phase).toBe("Success");
  expect(results.map(({ stdout }) => stdout.trim())).toEqual([
    "pool-2",
    "pool-10",
    expect.stringMatching(/^pool-/),
    "pool-2",
  ]);
});

clusterTest(
  "a selector takes running pods, waits for starting ones, and judges all by one entry",
  async ({ frisbee }) => {
    const selector = {
      matchExpressions: [
        { key: "app", operator: "In", values: ["web"] },
        { key: "skip", operator: "DoesNotExist" },
      ],
    };
    await frisbee.call({
      selector,
      command: ["hostname"],
      expect: [{ stdout: "web-1" }],
      tolerate: { failedJobs: 1 },
    });
    await frisbee.says(/waiting for a pod that matches app in \(web\),!skip/);
    await frisbee.add(pods, "web-0", {
      metadata: { labels: { app: "web" } },
      spec: frisbee.podSpec({}, { nodeSelector: { no: "where" } }),
    });
    await frisbee.says(/waiting for the pod web-0: no node fits/);
    await frisbee.patch(pods, { metadata: { labels: { skip: "yes" } } }, "web-0");
    // The operator's list of pods waits, so that it cannot choose the first before the second exists.
    const made = frisbee.targets(2);
    frisbee.proxy.before = () => made;
    await made;
    expect((await frisbee.outcome()).results).toMatchObject([
      { target: "web-1", phase: "Success" },
      { target: "web-2", reason: "OutputMismatch", exitCode: 0, message: 'stdout does not match "web-1"' },
    ]);
    const lost = await frisbee.finish({ selector, command: ["true"], container: "db" }, "d");
    expect(lost.message).toBe("the pod web-1 has no container db; it has main");
  },
);

clusterTest("a pod that was replaced, or is not the Service's own, gets no command", async ({ frisbee }) => {
  await frisbee.targets(2);
  await frisbee.call(onWeb(`hostname >>/shared/ran; ${untilGo}`, { concurrency: 1 }));
  await until(() => frisbee.read("ran"));
  await frisbee.delete(pods, "web-2");
  await until(async () => !(await frisbee.get(pods, "web-2")));
  await frisbee.add(pods, "web-2", { metadata: { labels: { app: "web" } }, spec: frisbee.podSpec() });
  frisbee.write("go");
  expect((await frisbee.outcome()).results[1]).toMatchObject({
    reason: "NotRun",
    message: "did not start: the pod web-2 has been replaced",
  });
  await frisbee.service("web-1", callables("hostname >>/shared/ran"));
  await frisbee.says(/the Pod web-1 belongs to something else/, "web-1", frisbeeServices);
  frisbee.proxy.before = ({ url }, response) =>
    url.includes("/services/web-1/status") && response.writeHead(409).end();
  await frisbee.kubectl(
    "patch",
    "services.frisbee.dev",
    "web-1",
    "--subresource=status",
    "--type=merge",
    "-p",
    '{"status":{"phase":"Running"}}',
  );
  expect((await frisbee.finish({ callable: "greet", services: ["web-1"] }, "d")).message).toContain(
    "does not belong to the Service",
  );
  expect(frisbee.lines("ran")).toEqual(["web-1"]);
});

clusterTest("deletion stops what runs, and no finalizer holds it", async ({ frisbee }) => {
  await frisbee.targets();
  await frisbee.call(onWeb("sleep 999 | sleep 998"), "c", { finalizers: ["calls.frisbee.dev/finalizer"] });
  await frisbee.says(/1 running/);
  for (const line of ["sleep 999", "sleep 998"]) await frisbee.waitForProcess(line);
  expect(await frisbee.jobNames()).toEqual(["c-1"]);
  await frisbee.delete(calls);
  await until(async () => !(await frisbee.get(calls)));
  await until(async () => !(await frisbee.processes()).some((line) => line.includes("sleep 99")));
  await until(async () => (await frisbee.jobNames()).length === 0);
});

clusterTest("children are matched by UID, whatever the Call's name and labels", async ({ frisbee }) => {
  await frisbee.targets();
  await frisbee.add(virtualObjects, "c-1", {
    metadata: { labels: { "muster/call": "c", "scenario.frisbee.dev/created-by": "c" } },
  });
  await frisbee.kubectl(
    "patch",
    "virtualobject",
    "c-1",
    "--subresource=status",
    "--type=merge",
    "-p",
    '{"status":{"phase":"Success"}}',
  );
  await frisbee.call(onWeb("echo >>/shared/ran"), "c", {
    labels: { "scenario.frisbee.dev/component": "SYS" },
  });
  await frisbee.says(/the VirtualObject c-1 belongs to something else/);
  expect(frisbee.read("ran")).toBe("");
  await frisbee.delete(virtualObjects, "c-1");
  expect((await frisbee.outcome()).phase).toBe("Success");
  expect((await frisbee.finish(onWeb("echo >>/shared/ran"), "n".repeat(248))).phase).toBe("Success");
  expect(frisbee.read("ran")).toBe("\n\n");
});

clusterTest("suspend holds starts and clean-up, from creation on", async ({ frisbee }) => {
  await frisbee.service();
  await frisbee.call(
    onDb(2, `echo >>/shared/ran; ${untilGo}; rm /shared/go`, { suspend: true, concurrency: 1 }),
  );
  const suspend = (value) => frisbee.patch(calls, { spec: { suspend: value } });
  await frisbee.says(/spec.suspend is set/);
  expect([await frisbee.jobNames(), frisbee.read("ran")]).toEqual([[], ""]);
  for (const job of [1, 2]) {
    await suspend(false);
    await until(() => frisbee.read("ran").length === job);
    await suspend(true);
    await frisbee.when(({ observedGeneration }) => observedGeneration === 2 * job + 1);
    frisbee.write("go");
    expect((await frisbee.when(({ results }) => results[job - 1].phase === "Success")).scheduledJobs).toBe(
      job - 1,
    );
  }
  expect((await frisbee.outcome()).phase).toBe("Success");
  expect(await frisbee.jobNames()).toEqual(["c-1", "c-2"]);
  await suspend(false);
  await until(async () => (await frisbee.jobNames()).length === 0);
});
