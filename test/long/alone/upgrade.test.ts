import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { calls } from "../../../src/frisbee/call/api/call.ts";
import { scenarios } from "../../../src/frisbee/scenario/api/status.ts";
import { frisbeeServices } from "../../../src/frisbee/service/api/service.ts";
import { batches } from "../../../src/infinispan/api/batch.ts";
import { configMaps, jobs, leases, pods, secrets } from "../../../src/kube/resources.ts";
import { miniClusters } from "../../../src/minicluster/api/minicluster.ts";
import { onServer, reasonOf, stuck } from "../../support/batch-site.ts";
import { muster } from "../../support/cli.ts";
import { clusterTest, fluxTest, infinispanTest } from "../../support/fixtures.ts";
import { onDb, onWeb } from "../../support/frisbee-site.ts";
import { login, restRequest, startServer } from "../../support/infinispan-server.ts";
import { buildRelease, releases } from "../../support/release.ts";
import { ScenarioSite } from "../../support/scenario-site.ts";
import { client, rbac, sandbox } from "../../support/site.ts";
import { flux, images, mpich } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

/*
 * One upgrade serves all the tests. `beforeAll` runs some work to its end under the operator of each release. It then
 * starts more under the last release's, and replaces that operator with this build's while the work runs. Each test
 * takes one piece of the work to its end.
 */

const site = new ScenarioSite();
const firstControllers = ["minicluster", "call", "service", "batch"];
const hasFlux = sandbox.images.includes(images.flux);
const hasInfinispan = sandbox.images.includes(images.infinispan);

/** What was seen under the released operator, for the tests to compare with. */
const before = {};

/** A shell line that leaves the pod's name in a file of the shared folder. */
const mark = (file) => `hostname >>/shared/${file}`;
const marks = (file) => site.lines(file).sort();

/** A shell line that leaves a mark, waits until the test calls `letEnd(name)`, and exits with `code`. */
const work = (name, code = 0) =>
  `${mark(name)}; until [ -e /shared/${name}.end ]; do sleep 0.2; done; exit ${code}`;
const letEnd = (name) => site.write(`${name}.end`);

const main = (script) => ({ commands: { script }, volumes: site.volumes });
const serviceSpec = (line) => site.podSpec({ command: ["sh", "-c", line] });
const statusOf = async (kind, name) => (await site.get(kind, name)).status ?? {};

async function finalStatus(kind, name) {
  const isFinal = ({ phase }) => ["Succeeded", "Success", "Failed"].includes(phase);
  await until(async () => isFinal(await statusOf(kind, name)));
  return statusOf(kind, name);
}

/** The scripts in a MiniCluster's ConfigMap: Muster's own, the hooks, and the user's. */
async function scriptsOf(name) {
  const { data } = await site.get(configMaps, `${name}-entrypoint`);
  return Object.fromEntries(Object.entries(data).filter(([key]) => /\.sh$|^(hook|script)\./.test(key)));
}

/** Installs the CRDs and the operator's roles of the build in a folder. */
async function install(build) {
  const args = ["install", "--crds-only", "--kubeconfig", sandbox.kubeconfig];
  expect(await muster(args, { build })).toMatchObject({ code: 0 });
  for (const role of parseAllDocuments(readFileSync(join(build, "deploy/role.yaml"), "utf8")))
    await client.apply(rbac("ClusterRole"), role.toJS());
}

/** A shell line that prints a word, and leaves it as a mark too. */
const say = (word) => `echo ${word} | tee -a /shared/ended`;

/** Work that ends under a release: its kind, its name, the phase that it ends in, its spec, and what `logs` prints. */
function endedUnder(release) {
  const row = (kind, suffix, phase, specOf) => {
    const name = `${release}-${suffix}`;
    return [kind, name, phase, specOf(say(name)), name];
  };
  return [
    row(miniClusters, "mpich-good", "Succeeded", (line) => mpich(main(line))),
    row(miniClusters, "mpich-bad", "Failed", (line) => mpich(main(`${line}; exit 3`))),
    hasFlux && row(miniClusters, "flux-good", "Succeeded", (line) => flux(main(line))),
    row(calls, "call-good", "Success", (line) => onDb(1, line)),
    row(calls, "call-bad", "Failed", (line) => onDb(1, `${line}; exit 3`)),
    // The pod of a Service that has succeeded is deleted, so no log is stored.
    row(frisbeeServices, "service-good", "Success", serviceSpec).slice(0, -1),
    row(frisbeeServices, "service-bad", "Failed", (line) => serviceSpec(`${line}; exit 3`)),
    release === "last" &&
      row(scenarios, "scenario", "Success", (line) => ({ actions: [site.jobStep("step", line)] })),
    [batches, `${release}-batch-bad`, "Failed", { cluster: "absent", config: "ls", deadlineSeconds: 1 }],
    hasInfinispan && [batches, `${release}-batch-good`, "Succeeded", onServer("echo whole"), "whole"],
  ].filter(Boolean);
}

const endedWork = Object.keys(releases).flatMap(endedUnder);
const endedObjects = () => Promise.all(endedWork.map(([kind, name]) => site.get(kind, name)));

async function runToTheEnd(release) {
  for (const [kind, name, , spec] of endedUnder(release)) await site.add(kind, name, { spec });
  for (const [kind, name, phase] of endedUnder(release))
    expect([name, await finalStatus(kind, name)]).toMatchObject([name, { phase }]);
}

/** Has the operator save the log of a lead that is deleted. The first release saved none. */
async function loseLead(name) {
  await site.create(mpich(main(`echo printed; ${work(name)}`), { backoffLimit: 0 }), name);
  await until(async () => (await site.log(0, name)).includes("printed"));
  await client.delete(pods, await site.pod(0, name));
  await site.ended(name);
  await until(async () => !(await site.pod(0, name)));
}

async function startCluster(name, spec) {
  await site.create({ ...spec, size: 2 }, name);
  await until(() => marks(name).length === 2);
  await site.reaches({ phase: "Running", ready: 2 }, name);
}

async function startThenSuspend(name) {
  await startCluster(name, mpich(main(work(name))));
  await site.edit({ suspend: true }, name);
  await site.reaches({ phase: "Suspended" }, name);
  await until(async () => !(await site.pod(0, name)) && !(await site.pod(1, name)));
}

/** Starts a Batch that stops halfway, at a line that reads a named pipe, until the test writes to that pipe. */
async function startBatch(name) {
  execFileSync("mkfifo", ["--mode=666", site.path("pipe")]);
  // A Batch has no field for volumes, so the proxy adds one to its Job, as an admission webhook might.
  site.proxy.before = (request) => {
    if (request.method !== "POST" || !request.url.endsWith("/jobs")) return;
    const job = JSON.parse(request.body);
    if (job.metadata.name !== name) return;
    const pod = job.spec.template.spec;
    pod.volumes.push({ name: "shared", hostPath: { path: site.path("") } });
    pod.containers[0].volumeMounts.push({ name: "shared", mountPath: "/shared" });
    request.body = JSON.stringify(job);
  };
  const id = site.namespace;
  const script = [
    `create counter --type=strong ${id}`,
    `add ${id}`,
    "run /shared/pipe",
    `add ${id}`,
    "put --cache=nosuch k v",
  ];
  // With `continue`, a second run would get past the counter that exists, and add to it.
  await site.add(batches, name, { spec: onServer(script.join("\n"), { onError: "continue" }) });
  await until(async () => (await restRequest(`counters/${id}`)) === "1");
}

async function startCalls() {
  // One job at a time: the first ends, the second is still running at the upgrade, and the third waits.
  const line = `${mark("paced")}; [ $(hostname) != web-2 ] || sleep 999`;
  await site.call(onWeb(line, { concurrency: 1, tolerate: { failedJobs: 1 } }), "paced");
  await until(() => marks("paced").length === 2);
  const repeat = { cron: "@every 3s", historyLimit: 100 };
  await site.call(onDb(1, "date +%s%N | tee -a /shared/repeating", { repeat }), "repeating");
  await site.says(/the last run succeeded/, "repeating");
}

async function startRelease(release, controllers) {
  site.operatorBuild = await buildRelease(releases[release]);
  site.controllers = controllers;
  await install(site.operatorBuild);
  return site.startOperator();
}

async function runUnderFirstRelease() {
  await startRelease("first", firstControllers);
  await site.service("db", serviceSpec(work("db")));
  if (hasInfinispan) {
    await startServer();
    await site.add(secrets, "login", { stringData: login });
  }
  await runToTheEnd("first");
  await site.killOperator();
}

async function startWork() {
  await site.targets(3);
  await Promise.all([runToTheEnd("last"), loseLead("lost")]);
  await site.create(mpich(main(mark("never-started")), { suspend: true }), "never-started");
  await site.add(batches, "waiting", { spec: stuck({ config: undefined, configMap: "script" }) });
  await Promise.all([
    startCluster("steady", mpich(main(`echo from $HOSTNAME; ${work("steady", 5)}`))),
    startCluster("replaced", mpich(main(work("replaced")))),
    startThenSuspend("suspended"),
    hasFlux && startCluster("elastic", flux(main(work("elastic", 7)), { maxSize: 3 })),
    hasInfinispan && startBatch("halfway"),
    site.reaches({ phase: "Suspended" }, "never-started"),
    site.says(/the ConfigMap script does not exist/, "waiting", batches),
  ]);
  await startCalls();
}

/** Upgrades as a Deployment would: the new operator starts as a standby, and then the old one is told to stop. */
async function upgrade(released) {
  await install(".");
  site.operatorBuild = ".";
  const current = await site.startOperator();
  before.standbyLog = current.output.stderr;
  before.time = Date.now();
  released.child.kill("SIGTERM");
  expect((await released.done).code).toBe(0);
  await until(() => current.output.stderr.split("controller started").length > site.controllers.length);
}

beforeAll(async () => {
  await site.open();
  try {
    await runUnderFirstRelease();
    const released = await startRelease("last", [...firstControllers, "scenario"]);
    await startWork();
    before.ended = await endedObjects();
    before.endedMarks = marks("ended");
    before.scripts = await scriptsOf("replaced");
    before.servicePod = await site.get(pods, "db");
    before.leases = await site.list(leases);
    await upgrade(released);
  } catch (error) {
    error.message += `\n${await site.describe()}`;
    throw error;
  }
}, 600_000);

afterEach(async ({ task }) => {
  const [error] = task.result?.errors ?? [];
  if (error) error.message += `\n${await site.describe()}`;
});

afterAll(async () => {
  await install(".");
  await site.close();
});

describe("after an upgrade", () => {
  it.each(Object.keys(releases))("status and logs show all that the %s release stored", async (release) => {
    for (const [kind, name, phase, , printed] of endedUnder(release)) {
      const address = `${kind.kind.toLowerCase()}/${name}`;
      const [shown, whole, log] = await Promise.all([
        site.muster("status", address),
        site.muster("status", address, "-o", "json"),
        printed && site.muster("logs", address),
      ]);
      const { spec, status } = before.ended.find(({ metadata }) => metadata.name === name);
      expect(shown).toMatchObject({ stdout: expect.stringContaining(phase), stderr: "" });
      expect(JSON.parse(whole.stdout)).toMatchObject({ spec, status });
      if (printed) expect(log).toMatchObject({ code: 0, stdout: expect.stringContaining(printed) });
    }
  });

  it("logs prints the log that the last release saved", async () => {
    expect(await site.muster("logs", "lost")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^printed$/m),
    });
  });

  it("the operator's Lease keeps its name, so that the new operator waits for the old one to stop", async () => {
    const names = (found) => found.map(({ metadata }) => metadata.name);
    const now = await site.list(leases);
    expect([names(before.leases), names(now)]).toEqual([["muster-local"], ["muster-local"]]);
    expect(now[0].spec.holderIdentity).not.toBe(before.leases[0].spec.holderIdentity);
    expect(before.standbyLog).toContain("waiting for the lease");
    expect(before.standbyLog).not.toContain("controller started");
  });

  clusterTest("a repeating Call goes on, and each of its runs runs its command once", async () => {
    const isNew = ({ scheduledTime }) => Date.parse(scheduledTime) > before.time + 5000;
    await site.when(({ runs }) => runs.some((run) => isNew(run) && run.phase === "Success"), "repeating");
    const { metadata } = await site.patch(calls, { spec: { suspend: true } }, "repeating");
    const { runs } = await site.when(
      (status) => status.observedGeneration === metadata.generation,
      "repeating",
    );
    expect(Date.parse(runs[0].scheduledTime)).toBeLessThan(before.time);
    expect(new Set(runs.map(({ scheduledTime }) => scheduledTime)).size).toBe(runs.length);
    const results = await Promise.all(runs.map(async ({ name }) => (await site.outcome(name)).results[0]));
    const printed = results.filter(({ phase }) => phase === "Success").map(({ stdout }) => stdout.trim());
    // A command that the old operator had to stop may or may not have left its line.
    const unknown = results.filter(({ reason }) => reason === "OutcomeUnknown");
    expect(printed.length + unknown.length).toBe(runs.length);
    expect(unknown.length).toBeLessThanOrEqual(1);
    expect(marks("repeating")).toEqual(expect.arrayContaining(printed));
    expect(marks("repeating").length).toBeLessThanOrEqual(runs.length);
  });

  fluxTest("a running Flux cluster grows, shrinks, and ends with its work's exit code", async () => {
    await site.edit({ size: 3 }, "elastic");
    await site.reaches({ size: 3, ready: 3 }, "elastic");
    expect(await site.shell("flux run --requires=rank:2 hostname", 0, "elastic")).toBe("elastic-2");
    await site.edit({ size: 2 }, "elastic");
    await site.reaches({ size: 2, ready: 2, reason: "Running" }, "elastic");
    await until(async () => !(await site.pod(2, "elastic")));
    letEnd("elastic");
    expect(await site.ended("elastic")).toMatchObject({ reason: "WorkloadFailed", exitCode: 7, attempts: 1 });
    expect(marks("elastic")).toEqual(["elastic-0", "elastic-1"]);
  });

  clusterTest(
    "a running MPICH cluster gets a lost worker back, with the scripts that it started with",
    async () => {
      await client.delete(pods, await site.pod(1, "replaced"));
      await until(() => marks("replaced").length === 4);
      await site.reaches({ phase: "Running", ready: 2 }, "replaced");
      expect(Object.keys(before.scripts)).toEqual(expect.arrayContaining(["wait-0.sh", "script.0"]));
      expect(await scriptsOf("replaced")).toEqual(before.scripts);
      letEnd("replaced");
      expect(await site.ended("replaced")).toMatchObject({ phase: "Succeeded", exitCode: 0, attempts: 2 });
      expect(marks("replaced")).toEqual(["replaced-0", "replaced-0", "replaced-1", "replaced-1"]);
      expect(await scriptsOf("replaced")).toEqual(before.scripts);
    },
  );

  clusterTest("a running MPICH cluster is not restarted, and ends with its work's exit code", async () => {
    expect(await site.status("steady")).toMatchObject({ phase: "Running", ready: 2 });
    const following = site.startMuster("logs", ["steady", "--follow"]);
    await until(() => following.output.stdout.includes("from"));
    letEnd("steady");
    expect(await site.ended("steady")).toMatchObject({ reason: "WorkloadFailed", exitCode: 5, attempts: 1 });
    expect(marks("steady")).toEqual(["steady-0", "steady-1"]);
    for (const { stdout } of [await following.done, await site.muster("logs", "steady")])
      expect(stdout.match(/^from .*/gm).sort()).toEqual(["from steady-0", "from steady-1"]);
    expect((await site.muster("logs", "steady", "--task", "1")).stdout).toBe("from steady-1\n");
  });

  clusterTest("a cluster that was suspended while it ran resumes, in the Job that it had", async () => {
    const { metadata } = await site.get(jobs, "suspended");
    expect(marks("suspended")).toHaveLength(2);
    await site.edit({ suspend: false }, "suspended");
    await until(() => marks("suspended").length === 4);
    await site.reaches({ phase: "Running", ready: 2 }, "suspended");
    letEnd("suspended");
    expect(await site.ended("suspended")).toMatchObject({
      phase: "Succeeded",
      attempts: 2,
      jobUID: metadata.uid,
    });
    expect(marks("suspended")).toHaveLength(4);
  });

  clusterTest("a cluster that was created suspended runs once it is resumed", async () => {
    expect(marks("never-started")).toEqual([]);
    await site.edit({ suspend: false }, "never-started");
    expect(await site.ended("never-started")).toMatchObject({ phase: "Succeeded", attempts: 1 });
    expect(marks("never-started")).toEqual(["never-started-0"]);
  });

  clusterTest(
    "a paced Call runs its remaining job, and does not repeat the one that was stopped",
    async () => {
      expect(await site.outcome("paced")).toMatchObject({
        phase: "Success",
        results: [{ phase: "Success" }, { reason: "OutcomeUnknown" }, { phase: "Success" }],
      });
      expect(marks("paced")).toEqual(["web-1", "web-2", "web-3"]);
    },
  );

  clusterTest("a Batch that was waiting for its script gets its Job", async () => {
    expect(await site.get(jobs, "waiting")).toBeUndefined();
    await site.add(configMaps, "script", { data: { batch: "ls" } });
    expect((await site.says(/localhost\/absent:1/, "waiting", batches)).phase).toBe("Initialized");
  });

  infinispanTest(
    "a running Batch runs the rest of its script once, and names the line that failed",
    async () => {
      const id = site.namespace;
      expect([(await statusOf(batches, "halfway")).phase, await restRequest(`counters/${id}`)]).toEqual([
        "Running",
        "1",
      ]);
      await writeFile(site.path("pipe"), "echo released\n");
      const status = await finalStatus(batches, "halfway");
      expect([status.phase, reasonOf(status), status.message]).toEqual([
        "Failed",
        "CommandFailed",
        expect.stringMatching(/^1 of 5 commands failed, first line 5 \(put --cache=nosuch k v\)/),
      ]);
      expect(await restRequest(`counters/${id}`)).toBe("2");
    },
  );

  // The last two tests run alone, after the others: the Calls need the Service, and a wrong write needs time to show.
  it("a Service keeps its pod, still takes Calls, and ends when its container does", async () => {
    expect((await site.finish(onDb(1, "hostname"), "later")).results).toMatchObject([{ stdout: "db\n" }]);
    expect((await site.get(pods, "db")).metadata.uid).toBe(before.servicePod.metadata.uid);
    expect((await statusOf(frisbeeServices, "db")).phase).toBe("Running");
    letEnd("db");
    expect((await finalStatus(frisbeeServices, "db")).phase).toBe("Success");
    expect(marks("db")).toEqual(["db"]);
  });

  it("objects that had ended are not written to, and their work is not run again", async () => {
    // Each object is compared whole, with its resourceVersion.
    expect(await endedObjects()).toEqual(before.ended);
    expect(before.endedMarks).toHaveLength(endedWork.filter(([kind]) => kind !== batches).length);
    expect(marks("ended")).toEqual(before.endedMarks);
  });
});
