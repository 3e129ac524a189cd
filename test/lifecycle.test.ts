import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";
import { kinds } from "../src/kinds.ts";
import { jobs, pods } from "../src/kube/resources.ts";
import { miniClusters } from "../src/minicluster/api/minicluster.ts";
import { clusterTest } from "./support/fixtures.ts";
import { client } from "./support/site.ts";
import { mpich, untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

const trueConditions = ({ conditions }) =>
  conditions.filter(({ status }) => status === "True").map(({ type }) => type);

clusterTest("status, conditions and Events follow the Job and its pods", async ({ site }) => {
  const commands = { workerPre: "until [ -e /shared/join ]; do sleep 0.2; done", script: untilGo };
  await site.create(mpich({ commands, volumes: site.volumes }, { size: 2 }));
  const joining = await site.reaches({ reason: "Joining" });
  expect(joining).toMatchObject({
    phase: "Starting",
    size: 2,
    ready: 0,
    attempts: 0,
    jobid: "",
    maximumSize: 2,
  });
  expect(trueConditions(joining)).toEqual(["JobRequested", "JobWaitingForResources", "Reconciling"]);
  site.write("join");
  expect(trueConditions(await site.reaches({ phase: "Running", ready: 2 }))).toEqual([
    "Ready",
    "JobRequested",
    "JobRunning",
    "JobMiniClusterReady",
    "Reconciling",
  ]);
  expect((await site.kubectl("get", "mc")).stdout).toMatch(/^c +Running +2 +2 +\w+ +running on 2 pods$/m);
  site.write("go");
  expect((await site.kubectl("wait", "--for=condition=Complete", "mc/c", "--timeout=90s")).code).toBe(0);
  const ended = await site.status();
  expect(trueConditions(ended)).toEqual([
    "Ready",
    "Complete",
    "JobRequested",
    "JobMiniClusterReady",
    "JobFinished",
  ]);
  const times = ["startTime", "scheduledTime", "containersTime", "readyTime", "completionTime"].map((field) =>
    Date.parse(ended[field]),
  );
  expect(times.some(Number.isNaN)).toBe(false);
  expect(times).toEqual(times.toSorted());
  await until(async () => (await site.eventReasons()).length === 2);
  expect((await site.eventReasons()).sort()).toEqual(["Running", "Succeeded"]);
});

clusterTest(
  "a finished or steadily running MiniCluster costs no request, and a restart no write",
  async ({ site }) => {
    await site.create(mpich({ command: "sleep 600" }, { size: 2 }), "steady");
    await site.complete(mpich({ command: "true" }, { size: 2 }));
    await site.reaches({ phase: "Running", ready: 2 }, "steady");
    await site.jobCondition("Complete");
    await until(async () => (await site.eventReasons()).includes("Succeeded"));
    site.proxy.requests.length = 0;
    // Silence can only be shown by waiting. Ten seconds is twice the longest delay before a first retry.
    await setTimeout(10_000);
    expect(site.proxy.work()).toEqual([]);
    await site.killOperator();
    await site.startOperator();
    await site.create(mpich({ command: "true" }, { suspend: true }), "marker");
    await site.reaches({ phase: "Suspended" }, "marker");
    expect(
      site.proxy
        .work()
        .filter(({ method, url, body }) => method !== "GET" && !(url + body).includes("marker")),
    ).toEqual([]);
  },
);

clusterTest("the operator's role is enough, and allows no more than it must", async ({ site }) => {
  const { phase } = await site.complete(
    mpich({ command: "true" }, { size: 2, services: [{ name: "s", image: "localhost/none" }] }),
  );
  expect(phase).toBe("Succeeded");
  expect(site.proxy.requests.filter(({ status }) => status === 403)).toEqual([]);
  const as = `--as=system:serviceaccount:${site.namespace}:operator`;
  expect((await site.kubectl("auth", "can-i", as, "create", "secrets")).stdout).toBe("yes\n");
  for (const right of ["get secrets", "list secrets", "get nodes", "patch nodes", "list pods -A"]) {
    expect((await site.kubectl("auth", "can-i", as, ...right.split(" "))).stdout, right).toBe("no\n");
  }
  // Only the Scenario controller writes to MiniClusters, since its steps are such objects.
  const writers = kinds.filter(({ rights }) =>
    rights.some(({ resources, verbs }) => resources.includes("miniclusters") && verbs.includes("patch")),
  );
  expect(writers.map(({ name }) => name)).toEqual(["scenario"]);
});

clusterTest(
  "cleanup waits for the Job's end, and not for a lost pod or another cluster's end",
  async ({ site }) => {
    await site.create(
      mpich(
        { commands: { script: `echo >>/shared/starts; ${untilGo}` }, volumes: site.volumes },
        { cleanup: true },
      ),
    );
    await site.complete(mpich({ command: "true" }), "c-0");
    await site.reaches({ phase: "Running" });
    await until(() => site.read("starts").length === 1);
    await client.delete(pods, await site.pod(0));
    await until(() => site.read("starts").length === 2);
    expect(await site.get(miniClusters)).toBeDefined();
    site.write("go");
    await until(async () => !(await site.get(miniClusters)));
  },
);

clusterTest("a deadline fails the MiniCluster, and triggers cleanup", async ({ bare }) => {
  const { code, stderr } = await bare.run(
    mpich({ command: "sleep 600" }, { deadlineSeconds: 5, cleanup: true }),
  );
  expect(stderr).toMatch(/Failed +the deadline of 5 s passed/);
  expect(code).toBe(1);
  expect(await bare.get(miniClusters)).toBeUndefined();
});

clusterTest("a time to live is kept across a restart, with no later event", async ({ site }) => {
  const { completionTime } = await site.complete(mpich({ command: "true" }));
  await site.jobCondition("Complete");
  await site.killOperator();
  const seconds = Math.ceil((Date.now() - Date.parse(completionTime)) / 1000) + 5;
  await site.edit({ ttlSecondsAfterFinished: seconds });
  await site.startOperator();
  await until(async () => !(await site.get(miniClusters)));
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(completionTime) + seconds * 1000);
});

clusterTest(
  "a MiniCluster created suspended has no Job, and no timeout, until it is resumed",
  async ({ site }) => {
    await site.create(mpich({ command: "true" }, { suspend: true, jobAnnotations: { note: "kept" } }));
    expect((await site.reaches({ phase: "Suspended" })).startTime).toBeUndefined();
    expect(await site.list(jobs)).toEqual([]);
    await site.edit({ suspend: false });
    expect((await site.ended()).phase).toBe("Succeeded");
    expect((await site.get(jobs)).metadata.annotations.note).toBe("kept");
  },
);

clusterTest(
  "the operator rides out errors, and answers that never arrive, without a second Job",
  async ({ site }) => {
    const failed = new Set();
    const once = (key) => !failed.has(key) && failed.add(key);
    site.proxy.before = ({ method, url }, response) => {
      if (method === "GET" || /leases|events/.test(url)) return false;
      if (once(`500 ${method} ${url}`)) return response.writeHead(500).end("injected");
      // The write takes effect, and the connection drops before its answer.
      if (once(`cut ${method} ${url}`)) response.socket.destroy();
      return false;
    };
    const result = await site.complete(
      mpich({ commands: { script: "hostname >>/shared/runs" }, volumes: site.volumes }, { size: 2 }),
    );
    expect(result).toMatchObject({ phase: "Succeeded", attempts: 1 });
    const createJob = `POST /apis/batch/v1/namespaces/${site.namespace}/jobs`;
    expect([...failed]).toEqual(expect.arrayContaining([`500 ${createJob}`, `cut ${createJob}`]));
    expect(site.lines("runs").sort()).toEqual(["c-0", "c-1"]);
  },
);
