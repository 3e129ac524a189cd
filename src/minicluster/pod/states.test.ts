import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { runPod, startPod } from "../../../test/support/fake-pod.ts";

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

  it("is final when the launcher cannot start, and no later hook runs", async () => {
    const pod = startPod(
      { command: "true", commands: { pre: "touch ran" } },
      { env: { FAKE_UNUSABLE: "no\nlauncher" } },
    );
    expect(await pod.done).toMatchObject({
      code: 1,
      report: { reason: "StartFailed", message: "no launcher" },
    });
    expect(pod.has("ran")).toBe(false);
  });

  it("asks for a new pod when the launcher gives up", async () => {
    const gaveUp = await runPod({ command: "true" }, { index: 1, env: { FAKE_GIVE_UP: "no lead" } });
    expect([gaveUp.code, gaveUp.report]).toEqual([75, { message: "no lead" }]);
  });

  it("is final and unknown when a task's end goes unreported, and no pod was lost", async () => {
    const { code, report } = await runPod({ command: "sh -c 'kill -KILL \\$PPID'" });
    expect(code).toBe(1);
    expect(report).toMatchObject({
      reason: "OutcomeUnknown",
      attempts: 1,
      message: "there is no news of how task 0 ended",
    });
  });

  it("is 0 when the launcher ends before the news that every task has succeeded", async () => {
    const { code, report } = await runPod({ command: "true" }, { env: { FAKE_LATE_NEWS: "1" } });
    expect([code, report.exitCode, report.message]).toEqual([0, 0, undefined]);
  });

  it("is 1, with nothing run, if the ConfigMap belongs to another owner", async () => {
    const options = { settings: { owner: "ended" }, env: { MUSTER_OWNER: "ours" } };
    const pod = startPod({ command: "touch ran", commands: { init: "touch ran" } }, options);
    expect([(await pod.done).code, pod.has("ran")]).toEqual([1, false]);
  });
});

it("work waits for a process that holds a task's output open, and says so", async () => {
  const pod = startPod({ commands: { script: `{ ${untilGo}; echo late; } &` } });
  await expect.poll(() => pod.read("log"), { timeout: 25_000 }).toContain("left running in the background");
  writeFileSync(pod.path("go"), "");
  expect(await pod.done).toMatchObject({ code: 0, log: expect.stringMatching(/late\n$/) });
});

describe("attempts", () => {
  /** The task's monitor vanishes, as it does with a pod. */
  const lose = "{ touch lost; kill -KILL \\$PPID; }";
  const script = (steps) => ({ commands: { script: `echo >>runs; run=\\$(wc -l <runs); ${steps}` } });

  it("end at the first success, within retries", async () => {
    const { code, report } = await runPod(script("[ \\$run = 3 ]"), { spec: { retries: 5 } });
    expect([code, report.attempts]).toEqual([0, 3]);
  });

  it("that lose a worker use up no retries", async () => {
    const { report } = await runPod(script(`[ \\$run -le 2 ] && ${lose}; exit 4`), {
      spec: { retries: 1 },
    });
    expect(report).toMatchObject({ exitCode: 4, attempts: 4 });
  });

  it("that lose a worker are bounded by backoffLimit", async () => {
    const { report } = await runPod(script(lose), { spec: { backoffLimit: 1 } });
    expect(report).toMatchObject({ reason: "BackoffLimitExceeded", attempts: 2 });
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
    await expect.poll(() => pod.read("shared/muster/events"), { timeout: 20_000 }).toContain("stop");
    writeFileSync(pod.path("go"), "");
    expect(await stopped).toMatchObject({ code: 0, log: "done\n", report: { exitCode: 0 } });
  });
});
