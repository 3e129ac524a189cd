import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";
import { calls } from "../src/frisbee/call/api/call.ts";
import { virtualObjects } from "../src/frisbee/call/api/virtual-object.ts";
import { clusterTest } from "./support/fixtures.ts";
import { onDb, onWeb } from "./support/frisbee-site.ts";
import { client } from "./support/site.ts";
import { untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

const isJobStatus = ({ url }) => /virtualobjects\/.*\/status/.test(url);

clusterTest("after a crash the job is unknown, is not run again, and the Call ends", async ({ frisbee }) => {
  await frisbee.targets();
  await frisbee.call(onWeb("echo line >>/shared/ran; sleep 999"));
  await until(() => frisbee.read("ran"));
  await frisbee.killOperator();
  await frisbee.startOperator();
  expect(await frisbee.outcome()).toMatchObject({
    phase: "Failed",
    results: [{ reason: "OutcomeUnknown" }],
  });
  expect(frisbee.lines("ran")).toEqual(["line"]);
});

clusterTest(
  "of two controllers at once, exactly one runs a job that both claim, and none runs twice",
  async ({ frisbee }) => {
    await frisbee.service();
    await frisbee.finish(onDb(1, "true"), "warm");
    const claims = [];
    let releaseFirstClaim;
    frisbee.proxy.before = async (request, response) => {
      // The proxy hides each operator's Lease from the other, so that both act.
      if (request.url.includes("/leases?")) return response.end('{"metadata":{}}');
      if (!isJobStatus(request) || !request.url.includes("/contested-1/")) return false;
      // The loser takes the winner for a lost controller. That write is refused, so that the winner can finish.
      if (request.body.includes("OutcomeUnknown")) return response.writeHead(409).end();
      if (!request.body.includes("VExecBegin")) return false;
      // The first claim is held until the second arrives.
      claims.push(request);
      if (claims.length === 1) await new Promise((resolve) => (releaseFirstClaim = resolve));
      else releaseFirstClaim();
      return false;
    };
    frisbee.controllers = ["call"];
    expect((await frisbee.startOperator()).output.stderr).toContain("controller started");
    expect((await frisbee.finish(onDb(1, "echo contested >>/shared/ran"), "contested")).phase).toBe(
      "Success",
    );
    expect(
      claims
        .slice(0, 2)
        .map(({ status }) => status)
        .sort(),
    ).toEqual([200, 409]);
    expect(frisbee.lines("ran")).toEqual(["contested"]);

    // With no help from the proxy, each controller may record every job of the other as unknown.
    const names = Array.from({ length: 12 }, (_, index) => `c${index}`);
    frisbee.proxy.requests.length = 0;
    await Promise.all(names.map((name) => frisbee.call(onDb(1, `echo ${name} >>/shared/ran`), name)));
    const outcomes = await Promise.all(names.map((name) => frisbee.outcome(name)));
    const lines = frisbee.lines("ran");
    expect(lines).toEqual([...new Set(lines)]);
    for (const [index, { phase, results }] of outcomes.entries()) {
      if (phase === "Success") expect(lines).toContain(names[index]);
      else expect(results).toMatchObject([{ reason: "OutcomeUnknown" }]);
    }
    expect(frisbee.proxy.requests.filter(({ status }) => status === 409).length).toBeGreaterThan(0);
  },
);

clusterTest(
  "a result is written until it is stored, and a lost answer to a claim loses no job",
  async ({ frisbee }) => {
    await frisbee.targets();
    const left = { list: 2, claim: 1, result: 3 };
    frisbee.proxy.before = (request, response) => {
      const step = /pods\?labelSelector=app/.test(request.url)
        ? "list"
        : isJobStatus(request) && request.body.includes("VExecSuccess") && "result";
      return left[step]-- > 0 && response.writeHead(500).end("etcd is away");
    };
    frisbee.proxy.after = (request, response) =>
      isJobStatus(request) && left.claim-- > 0 && response.destroy();
    expect(await frisbee.finish(onWeb("echo done | tee -a /shared/ran"))).toMatchObject({
      phase: "Success",
      results: [{ stdout: "done\n" }],
    });
    expect(frisbee.lines("ran")).toEqual(["done"]);
    expect(frisbee.proxy.requests.some(({ body }) => /refuses a request.*etcd is away/.test(body))).toBe(
      true,
    );
    expect(await frisbee.eventReasons()).toContain("VExecUpdateError");
  },
);

clusterTest("a deleted VirtualObject is an unknown outcome, and is not made again", async ({ frisbee }) => {
  await frisbee.targets();
  await frisbee.call(onWeb("echo >>/shared/ran; sleep 999"));
  await until(() => frisbee.read("ran"));
  await frisbee.waitForProcess("sleep 999");
  await frisbee.delete(virtualObjects, "c-1");
  expect((await frisbee.outcome()).results[0].message).toBe("outcome unknown: its VirtualObject was deleted");
  expect([frisbee.read("ran"), await frisbee.jobNames()]).toEqual(["\n", []]);
  expect(await frisbee.processes()).not.toContain("sleep 999");
});

clusterTest(
  "on SIGTERM a short command ends, a long one is stopped, and the rest wait for the next operator",
  async ({ frisbee }) => {
    await frisbee.targets(3);
    const line = `hostname >>/shared/ran; [ $(hostname) != web-2 ] || sleep 999; ${untilGo}`;
    await frisbee.call(onWeb(line, { concurrency: 2, tolerate: { failedJobs: 1 } }));
    await until(() => frisbee.lines("ran").length === 2);
    await frisbee.waitForProcess("sleep 999", "web-2");
    frisbee.operator.child.kill("SIGTERM");
    await until(() => frisbee.proxy.watches.size === 0);
    frisbee.write("go");
    expect((await frisbee.operator.done).code).toBe(0);
    expect(await frisbee.processes("web-2")).not.toContain("sleep 999");
    expect(frisbee.lines("ran").sort()).toEqual(["web-1", "web-2"]);
    await frisbee.startOperator();
    expect((await frisbee.outcome()).results).toMatchObject([
      { phase: "Success" },
      { message: "outcome unknown: its controller was shut down; its process group was ended" },
      { phase: "Success" },
    ]);
  },
);

clusterTest(
  "a Call that Frisbee began is not run again, and odd stored values harm nothing else",
  async ({ bareFrisbee: site }) => {
    await site.targets();
    const queuedJobs = [{ container: "main", command: ["true"] }];
    for (const [name, status] of Object.entries({
      begun: { phase: "Pending", queuedJobs },
      odd: { phase: "Sideways" },
    })) {
      await site.call(onWeb(`echo ${name} >>/shared/ran`), name);
      await client.patch(calls, { namespace: site.namespace, name, subresource: "status" }, { status });
    }
    await site.add(virtualObjects, "stray", { metadata: { labels: { "muster/call": "odd" } } });
    await site.startOperator();
    expect((await site.outcome("begun")).message).toMatch(/Frisbee's controller began this Call/);
    expect((await site.outcome("odd")).phase).toBe("Success");
    expect(site.lines("ran")).toEqual(["odd"]);
  },
);

clusterTest(
  "Calls that have ended or are waiting cost no request, and a restart no write",
  async ({ frisbee }) => {
    await frisbee.service();
    await frisbee.finish(onDb(2, "true"), "done");
    await frisbee.finish(onDb(1, "false"), "failed");
    await frisbee.call(onWeb("true"), "waiting");
    await frisbee.call(onDb(1, "true", { repeat: { cron: "@yearly" } }), "yearly");
    await Promise.all([frisbee.says(/waiting for a pod/, "waiting"), frisbee.says(/next run/, "yearly")]);
    await until(async () => (await frisbee.jobNames()).length === 1);
    await frisbee.killOperator();
    frisbee.proxy.requests.length = 0;
    await frisbee.startOperator();
    await until(
      () => frisbee.proxy.work().filter(({ url }) => url.includes("labelSelector=app")).length === 3,
    );
    expect(frisbee.proxy.work().filter(({ method }) => method !== "GET")).toEqual([]);
    frisbee.proxy.requests.length = 0;
    await setTimeout(6000);
    expect(frisbee.proxy.work()).toEqual([]);
  },
);
