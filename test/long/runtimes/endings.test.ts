import { describe, expect } from "vitest";
import { hasMpi, mpiRuntimes, runtimes } from "../../support/fixtures.ts";
import { running } from "../../support/script.ts";

const failingSteps = (how, more = "") => ({
  command: `mpi-steps --steps 2000 --sleep-ms 50 --fail ${how} --rank 2 --step 5 ${more}`,
});

const failures = {
  segv: "kill -SEGV $$",
  memory: "ulimit -v 2000000; exec tail /dev/zero",
  stop: "kill -STOP $$",
};

/** The same with no MPI. The other tasks wait. */
const failingScript = (how, site) =>
  running(
    site,
    `[ $MUSTER_TASK = 2 ] || exec sleep 600; ulimit -c 0; echo rank 2 fails at step 5; ${failures[how]}`,
  );

describe.concurrent.each(runtimes)("under %s", (name, spec, test) => {
  const failing = (how, site) => (hasMpi(name) ? failingSteps(how) : failingScript(how, site));

  test("a task that ends early leaves the others to finish", async ({ site }) => {
    const script = `[ $MUSTER_TASK = 1 ] && exit; trap 'exit 0' TERM; sleep 40 & wait; touch finished`;
    const result = await site.complete(spec(running(site, script), { size: 2 }));
    expect([result.phase, site.has("finished")]).toEqual(["Succeeded", true]);
  });

  test("status names the task that crashed, and not those that waited for it", async ({ site }) => {
    const result = await site.complete(spec(failing("segv", site), { size: 3 }));
    expect(result).toMatchObject({
      reason: "WorkloadFailed",
      exitCode: 139,
      attempts: 1,
      failure: { task: 2, pod: expect.stringMatching(/^c-2-/), signal: "SIGSEGV" },
    });
    expect(result.failure.node).toBe((await site.pod(0)).spec.nodeName);
    expect(result.failure.output).toContain("rank 2 fails at step 5");
  });

  test("a task that goes over the memory limit is named, and is not taken for a lost pod", async ({
    site,
  }) => {
    const main = { ...failing("memory", site), resources: { limits: { memory: "300Mi" } } };
    const result = await site.complete(spec(main, { size: 3 }));
    expect(result).toMatchObject({
      reason: "OutOfMemory",
      attempts: 1,
      failure: { pod: expect.stringMatching(/^c-2-/) },
    });
    expect(result.message).toContain("300Mi");
    const { peakMemoryBytes, overheadMemoryBytes } = result.usage;
    expect((peakMemoryBytes + overheadMemoryBytes) / (300 * 2 ** 20)).toBeCloseTo(1, 0.7);
  });

  test("a script that kills its process group as it exits runs once", async ({ site }) => {
    const result = await site.complete(spec(running(site, "trap 'kill 0' EXIT; echo >>runs"), { size: 1 }));
    expect(result).toMatchObject({ reason: "WorkloadFailed", attempts: 1, failure: { signal: "SIGTERM" } });
    expect(site.read("runs")).toBe("\n");
  });

  test("stallTimeoutSeconds fails work that waits for a task that is stopped", async ({ site }) => {
    const result = await site.complete(
      spec(failing("stop", site), { size: 3, stallTimeoutSeconds: 15, retries: 1 }),
    );
    expect(result).toMatchObject({ phase: "Failed", reason: "NoOutput", attempts: 1 });
    expect(result.log).toContain("rank 2 fails at step 5");
    expect(result.message).toMatch(/task 2 in pod c-2-\w+ is stopped/);
  });

  test("logging.directory gets a file for each task of each attempt", async ({ site }) => {
    const untilLogged =
      "until [ -s logs/attempt-1/task-0.log -a -s logs/attempt-1/task-1.log ]; do sleep 0.1; done";
    const script = `echo out $MUSTER_TASK; [ $MUSTER_ATTEMPT = 2 ] || { ${untilLogged}; echo error >&2; exit $MUSTER_TASK; }`;
    const more = { size: 2, retries: 1, logging: { directory: "/shared/logs" } };
    expect(await site.complete(spec(running(site, script), more))).toMatchObject({
      phase: "Succeeded",
      attempts: 2,
    });
    expect(["1/task-1", "2/task-0", "2/task-1"].map((name) => site.read(`logs/attempt-${name}.log`))).toEqual(
      ["out 1\nerror\n", "out 0\n", "out 1\n"],
    );
  });
});

describe.concurrent.each(mpiRuntimes)("under %s", (_, spec, test) => {
  test("a task that fails before MPI_Init fails the work, although the others wait for it", async ({
    site,
  }) => {
    const script = "[ $MUSTER_TASK = 1 ] && { echo no input >&2; exit 3; }; exec mpi-steps";
    expect(await site.complete(spec(running(site, script), { size: 2 }))).toMatchObject({
      reason: "WorkloadFailed",
      exitCode: 3,
      attempts: 1,
      failure: { task: 1, exitCode: 3, output: "no input" },
    });
  });

  test("so does one that exits with 0 before MPI_Init", async ({ site }) => {
    const script = "[ $MUSTER_TASK = 1 ] && exit; exec mpi-steps";
    const result = await site.complete(spec(running(site, script), { size: 2 }));
    expect(result).toMatchObject({ reason: "WorkloadFailed", attempts: 1, failure: { task: 1 } });
    expect(result.message).toContain("without calling MPI_Init");
  });

  test("status names the task that called MPI_Abort, with its code", async ({ site }) => {
    expect(await site.complete(spec(failingSteps("abort", "--code 7"), { size: 3 }))).toMatchObject({
      reason: "WorkloadFailed",
      exitCode: 7,
      attempts: 1,
      failure: { task: 2, output: expect.stringContaining("rank 2 fails at step 5") },
    });
  });
});
