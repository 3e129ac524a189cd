import { once } from "node:events";
import { expect, it } from "vitest";
import { parseNotice } from "../../src/protocol/notice.ts";
import { parseReport } from "../../src/protocol/report.ts";
import { dial, received } from "../support/link-peers.ts";
import { freePort, localCluster, runPod, startPod } from "../support/local-pod.ts";
import { until } from "../support/until.ts";

const hold = { holdSeconds: 3600 };
const script = (text) => ({ args: ["sh", "-c", text] });
const untilHeld = (lead) => until(() => parseReport(lead.read("report")).heldUntil, 30);
const outcomeOf = ({ code, report: { reason, exitCode, message, task, output, attempts } }) => ({
  ...{ code, reason, exitCode, message, task, output, attempts },
});

it.each([
  ["a task", script("echo oops; exit 3"), { retries: 2 }],
  ["a hook", { command: "true", commands: { pre: "exit 4" } }, {}],
  ["a post hook", { command: "true", commands: { post: "exit 5" } }, {}],
  ["a stall", script("sleep 600"), { stallTimeoutSeconds: 1 }],
  ["a time limit", script("sleep 600"), { timeLimitSeconds: 1 }],
])(
  "a lead tells of the failure of %s, stays, and when stopped ends as with no hold",
  async (_, main, spec) => {
    const probePort = await freePort();
    const unheld = runPod(main, { spec });
    const lead = startPod(main, { spec: { ...spec, ...hold }, settings: { probePort } });
    await untilHeld(lead);
    const socket = await dial(probePort);
    socket.write("GET /ready/ HTTP/1.1\r\n\r\n");
    const { report } = parseNotice(String(await received(socket)));
    const { code, ...expected } = outcomeOf(await unheld);
    // A stall's message describes the tasks' processes, which differ from run to run.
    if (spec.stallTimeoutSeconds) expected.message = report.message;
    expect(outcomeOf({ report })).toEqual(expected);
    expect(lead.child.exitCode).toBe(null);
    expect(outcomeOf(await lead.stop())).toEqual({ code, ...expected });
  },
);

it("the lead ends the hold by its own clock", async () => {
  const lead = startPod(script("exit 3"), { spec: hold, canSkip: true });
  await untilHeld(lead);
  lead.skip(3_600_000);
  expect(await lead.done).toMatchObject({ code: 3, log: expect.stringContaining("held for 3600 s") });
});

it("work that succeeds, or is stopped from outside, is not held", async () => {
  expect((await runPod(script("true"), { spec: hold })).code).toBe(0);
  const lead = startPod(script("touch $HOME/started; sleep 600"), { spec: hold });
  await lead.until("started");
  const { code, report } = await lead.stop();
  expect([code, report.heldUntil]).toEqual([75, undefined]);
});

it("a worker whose hook fails stays until the lead goes, and the lead reports that failure", async () => {
  const main = { command: "true", commands: { workerPre: "exit 4" } };
  const start = await localCluster(main, hold);
  const worker = start(1);
  await until(() => worker.read("report").includes("HookFailed"), 30);
  const lead = start(0);
  await untilHeld(lead);
  expect(await once(worker.exec("enter", "true"), "close")).toEqual([0, null]);
  expect(worker.child.exitCode).toBe(null);
  expect(await lead.stop()).toMatchObject({
    code: 4,
    report: { reason: "HookFailed", message: "rank 1: the workerPre hook exited with 4", pod: "c-1" },
  });
  expect((await worker.done).code).toBe(4);
});
