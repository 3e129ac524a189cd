import fc from "fast-check";
import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client } from "../support/site.ts";

clusterTest("killed 20 times during 50 jobs, the operator runs no command twice", async ({ frisbee }) => {
  const callables = (job) => ({
    callables: {
      append: { container: "main", command: ["sh", "-c", `echo ${job} >>/shared/ran; sleep 0.1`] },
    },
  });
  await frisbee.service("db", callables(1));
  await frisbee.call({
    callable: "append",
    services: Array(50).fill("db"),
    concurrency: 2,
    tolerate: { failedJobs: 50 },
    schedule: { event: { metrics: "avg() of query(a/1/b, 1m, now) is above(1)" } },
  });
  // The jobs must write different lines, so the test edits the commands that the controller has put in status.
  await frisbee.when(({ queuedJobs }) => queuedJobs);
  await frisbee.killOperator();
  const queuedJobs = Array.from({ length: 50 }, (_, index) => callables(index + 1).callables.append);
  await client.patch(
    calls,
    { namespace: frisbee.namespace, name: "c", subresource: "status" },
    { status: { queuedJobs } },
  );
  await frisbee.alert("alerting");
  for (const [requests, moment] of fc.sample(
    fc.tuple(fc.integer({ min: 1, max: 16 }), fc.constantFrom("before", "after")),
    { seed: 7, numRuns: 20 },
  )) {
    let seen = 0;
    const operator = frisbee.spawnOperator();
    frisbee.proxy[moment] = ({ url }) => {
      if (/\/(calls|virtualobjects|pods)(\/|$)/.test(url) && ++seen === requests)
        operator.child.kill("SIGKILL");
    };
    await operator.done;
    frisbee.proxy[moment] = undefined;
    await frisbee.killOperator();
    expect((await frisbee.get(calls)).status.completionTime).toBeUndefined();
  }
  await frisbee.startOperator();
  const { phase, results } = await frisbee.outcome();
  const lines = frisbee.lines("ran").map(Number);
  const failures = results.filter((result) => result.phase !== "Success");
  expect(phase).toBe("Success");
  expect(results).toHaveLength(50);
  expect(failures.length).toBeLessThan(50);
  expect(lines).toEqual([...new Set(lines)]);
  expect(lines).toEqual(
    expect.arrayContaining(
      results.flatMap((result, index) => (result.phase === "Success" ? [index + 1] : [])),
    ),
  );
  expect(new Set(failures.map(({ reason }) => reason))).toEqual(new Set(["OutcomeUnknown"]));
  console.log(`${lines.length} commands ran, and ${failures.length} outcomes are unknown`);
});
