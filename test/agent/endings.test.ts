import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { localCluster, runPod, startPod } from "../support/local-pod.ts";

const untilGo = "touch started; until [ -e go ]; do sleep 0.02; done";

/** Whether a process is alive. A zombie, which nothing has reaped yet, is not. */
function isAlive(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

describe("the pod's exit code", () => {
  it.each([
    [0, 0],
    [3, 3],
    [75, 1],
    [137, 1],
    [255, 1],
  ])("for work that exits with %i is %i, and the report has the work's own", async (exitCode, code) => {
    const pod = startPod({ command: `sh -c 'exit ${exitCode}'` });
    const { report, ...rest } = await pod.done;
    expect(rest.code).toBe(code);
    expect(report).toMatchObject({
      exitCode,
      attempts: 1,
      began: expect.any(Number),
      ended: expect.any(Number),
    });
    expect([report.reason, report.taskExitCode]).toEqual([undefined, exitCode || undefined]);
    expect(pod.has("shared/flux-operator-complete.txt")).toBe(true);
  });

  it("is the work's, although post fails too", async () => {
    const { code, report } = await runPod({ command: "sh -c 'exit 3'", commands: { post: "exit 6" } });
    expect([code, report.reason]).toEqual([3, undefined]);
  });

  it("is final when the pod cannot be prepared, and no later hook runs", async () => {
    const pod = startPod(
      { command: "true", commands: { pre: "touch ran" } },
      { spec: { network: { interface: "none0" } } },
    );
    expect(await pod.done).toMatchObject({
      code: 1,
      report: { reason: "StartFailed", message: "the pod has no network interface none0" },
    });
    expect(pod.has("ran")).toBe(false);
  });

  it("is 1, with nothing run, if the ConfigMap belongs to another owner", async () => {
    const options = { files: { "setting.owner": "ended" }, env: { MUSTER_OWNER: "ours" } };
    const pod = startPod({ command: "touch ran", commands: { init: "touch ran" } }, options);
    expect([(await pod.done).code, pod.has("ran")]).toEqual([1, false]);
  });
});

it("work ends with its tasks, and what they left running has a few seconds for its last output", async () => {
  const { code, log } = await runPod({ args: ["sh", "-c", "sleep 9999 & { sleep 1; echo late; } &"] });
  expect([code, log]).toEqual([0, "late\n"]);
});

describe("attempts", () => {
  const script = (steps) => ({ commands: { script: `echo >>runs; run=\\$(wc -l <runs); ${steps}` } });

  it("end at the first success, within retries", async () => {
    const { code, report } = await runPod(script("[ \\$run = 3 ]"), { spec: { retries: 5 } });
    expect([code, report.attempts]).toEqual([0, 3]);
  });

  /** Runs work whose worker is killed during each of the first attempts, and resolves with the lead's end. */
  async function loseWorkers(losses, spec) {
    const rawScript = `touch started; ((MUSTER_ATTEMPT > ${losses})) || sleep 600; exit $((4 * MUSTER_TASK))`;
    const start = await localCluster({ commands: { rawScript } }, spec);
    const lead = start(0);
    for (let count = 0; count < losses; count++) {
      const worker = start(1);
      await worker.until("started");
      worker.kill();
    }
    start(1);
    return lead.done;
  }

  it("that lose a worker use up no retries", async () => {
    expect((await loseWorkers(2, { retries: 1 })).report).toMatchObject({ exitCode: 4, attempts: 4 });
  });

  it("that lose a worker are bounded by backoffLimit", async () => {
    expect((await loseWorkers(2, { backoffLimit: 1 })).report).toMatchObject({
      reason: "BackoffLimitExceeded",
      attempts: 2,
      pod: "c-1",
      task: 1,
    });
  });
});

describe("a pod that is stopped", () => {
  it("during a hook asks for a new pod, and blames no hook", async () => {
    const pod = startPod({ command: "true", commands: { pre: untilGo } });
    await pod.until("started");
    expect(await pod.stop()).toEqual({ code: 75, log: "", report: { lines: 0 } });
  });

  it("during the work has no result, although the work exits with 0, and runs neither a retry nor post", async () => {
    const commands = { script: `trap 'touch saved; exit 0' TERM; ${untilGo}`, post: "touch post" };
    const pod = startPod({ commands }, { spec: { retries: 3 } });
    await pod.until("started");
    const { code, report } = await pod.stop();
    expect([code, report.exitCode, report.attempts, pod.has("saved"), pod.has("post")]).toEqual([
      75,
      undefined,
      1,
      true,
      false,
    ]);
  });

  it.each([0, 1])("kills the tasks that are left after %i seconds", async (graceSeconds) => {
    const script = `trap '' TERM; (sleep 600 & echo \\$! >task; touch started; wait) & wait`;
    const pod = startPod({ commands: { script } }, { spec: { termination: { graceSeconds } } });
    await pod.until("started");
    const task = Number(pod.read("task"));
    expect(isAlive(task)).toBe(true);
    expect((await pod.stop()).code).toBe(75);
    await expect.poll(() => isAlive(task)).toBe(false);
  });

  it("after the work lets post finish, and keeps the result", async () => {
    const pod = startPod({ command: "true", commands: { post: `${untilGo}; echo done` } });
    await pod.until("started");
    const stopped = pod.stop();
    await expect
      .poll(() => readFileSync(`/proc/${pod.child.pid}/status`, "utf8"), { timeout: 20_000 })
      .toMatch(/ShdPnd:\s+0+\n/);
    writeFileSync(pod.path("go"), "");
    expect(await stopped).toMatchObject({ code: 0, log: "done\n", report: { exitCode: 0 } });
  });
});

it("a new lead goes on counting from the last attempt that a worker took part in", async () => {
  const line = "touch attempt-$MUSTER_ATTEMPT; [ $MUSTER_ATTEMPT = 2 ] || exec sleep 600";
  const start = await localCluster({ args: ["sh", "-c", line] });
  const [lead, worker] = [start(0), start(1)];
  await worker.until("attempt-1");
  lead.kill();
  const next = start(0);
  await next.until("attempt-2");
  expect((await next.done).report).toMatchObject({ exitCode: 0, attempts: 1, earlierAttempts: 1 });
});
