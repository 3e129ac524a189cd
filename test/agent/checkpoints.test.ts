import { writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { askLead, awaitResults } from "../../src/minicluster/cli/files/waiting.ts";
import { messageReader } from "../../src/transfer/messages.ts";
import { LocalTransfer } from "../support/local-transfer.ts";
import { LocalWorkspace } from "../support/local-workspace.ts";

const gate = (name) => `touch ../at-${name}; until [ -e ../${name} ]; do sleep 0.02; done`;
const open = (pod, name) => writeFileSync(pod.path(name), "");
const temporary = () => LocalWorkspace.start({ isLasting: false });
const storedFiles = (workspace) => expect.poll(() => workspace.files(), { timeout: 20_000, interval: 100 });

it("pods that are all stopped store what their tasks saved, and new ones go on from it", async () => {
  const workspace = await temporary();
  const line = `if [ -e own ]; then echo "$(cat shared) $(cat own)" >result-$MUSTER_TASK; exit; fi
    trap '((MUSTER_TASK)) || echo saved >shared; echo $MUSTER_TASK >own; exit' TERM; echo big >scratch; ${gate("never")}`;
  const download = ["shared", "own", "result-*"];
  const start = await workspace.job(line, { size: 2, download, settings: { areTasksIndependent: false } });
  const first = [start(0), start(1)];
  for (const pod of first) await pod.until("at-never");
  expect((await Promise.all(first.map((pod) => pod.stop()))).map(({ code }) => code)).toEqual([75, 75]);
  const [lead] = [start(0), start(1)];
  expect((await lead.done).code).toBe(0);
  expect(await workspace.fetch(download)).toEqual({
    outcome: "whole",
    files: {
      shared: "saved\n",
      "pod-0/own": "0\n",
      "pod-1/own": "1\n",
      "result-0": "saved 0\n",
      "result-1": "saved 1\n",
    },
  });
});

it("a worker that is replaced gets the checkpoint of the lead that stayed, unless the tasks are independent", async () => {
  for (const areTasksIndependent of [false, true]) {
    const workspace = await temporary();
    const line = `((MUSTER_ATTEMPT > 1)) && { echo "$MUSTER_TASK: $(ls)"; exit; }; ((MUSTER_TASK)) || echo 1 >state; ${gate("never")}`;
    const start = await workspace.job(line, {
      size: 2,
      download: ["state"],
      settings: { areTasksIndependent },
    });
    const [lead, worker] = [start(0), start(1)];
    for (const pod of [lead, worker]) await pod.until("at-never");
    await worker.stop();
    start(1);
    expect((await lead.done).log).toContain(areTasksIndependent ? "1: \n" : "1: state\n");
  }
});

it("a pod that is killed leaves its last checkpoint, which a half-written file has not replaced", async () => {
  const workspace = await temporary();
  const line = `[ -e state ] && exec cat state log
    echo whole >state; exec 3>log; echo one >&3; ${gate("rewrite")}; exec 4>state; printf ha >&4; echo two >&3; ${gate("never")}`;
  const start = await workspace.job(line, {
    download: ["state", "log"],
    workspace: { checkpointSeconds: 0.1 },
  });
  const pod = start();
  await storedFiles(workspace).toEqual({ state: "whole\n", log: "one\n" });
  open(pod, "rewrite");
  await storedFiles(workspace).toMatchObject({ log: "one\ntwo\n" });
  pod.kill();
  expect(await workspace.fetch(["state", "log"])).toEqual({
    outcome: "partial",
    files: { state: "whole\n", log: "one\ntwo\n" },
  });
  expect((await start().done).log).toBe("whole\none\ntwo\n");
});

it("results wait in the pods while the workspace is away, and it then has them and the whole log", async () => {
  const workspace = await temporary();
  const pod = (
    await workspace.job(`seq 1 200000; ${gate("go")}; echo last; echo 1 >r`, { download: ["r"] })
  )();
  await pod.until("at-go");
  await workspace.killServer();
  open(pod, "go");
  await expect
    .poll(() => pod.read("log"), { timeout: 10_000 })
    .toContain("the results cannot be stored, since the workspace w cannot be reached");
  expect(await askLead(new LocalTransfer(pod), "ask")).toMatchObject({ isSeen: false });
  workspace.startServer();
  expect(await pod.done).toMatchObject({ code: 0, report: { results: "stored" } });
  expect((await workspace.fetch(["r"])).files).toEqual({ r: "1\n" });
  const records = await workspace.call(async (calls) => {
    const job = { run: "c", uid: "c" };
    const segments = await Promise.all(
      (await calls.call("logs", job)).map((name) => calls.exchange("readLog", { ...job, name })),
    );
    return segments.flatMap(({ bytes }) => messageReader()(bytes));
  });
  expect([
    Buffer.concat(records.map(({ bytes }) => bytes)).toString() === pod.read("log"),
    records.at(-1).type,
  ]).toEqual([true, "closed"]);
});

it("a job whose files later work needs does not succeed unless they are stored", async () => {
  const workspace = await LocalWorkspace.start();
  const pod = (await workspace.job(`${gate("go")}; echo 1 >r`))();
  await pod.until("at-go");
  await workspace.killServer();
  open(pod, "go");
  await expect.poll(() => pod.read("log"), { timeout: 10_000 }).toContain("cannot be stored");
  expect(await pod.stop()).toMatchObject({ code: 1, report: { exitCode: 0, reason: "FilesLost" } });
});

it("a job that is followed gives its results to the CLI, and one that is not to a workspace that comes later", async () => {
  const workspace = await temporary();
  const options = { download: ["r"], workspace: { isRequired: false }, files: { "workspace-address": "" } };
  const followed = (await workspace.job("echo 1 >r", options))();
  const wait = await awaitResults(new LocalTransfer(followed));
  await askLead(new LocalTransfer(followed), "release").finally(wait.leave);
  expect([(await followed.done).report.results, await workspace.files()]).toEqual(["downloaded", {}]);

  const left = (await workspace.job("echo 2 >r", options))();
  await expect.poll(() => askLead(new LocalTransfer(left), "ask")).toBeDefined();
  writeFileSync(left.path("annotations/workspace-address"), "127.0.0.1");
  expect([(await left.done).report.results, await workspace.files()]).toEqual(["stored", { r: "2\n" }]);
});

const rewriting = (trap) => `[ -e state ] && exec cat state
    echo whole >state; ${gate("rewrite")}; ${trap}`;
const halfWrite = `exec 4>state; printf ha >&4`;

it.each([
  ["its signal", `${halfWrite}; ${gate("never")}`],
  ["the end of its time to save", `trap '${halfWrite}' TERM; ${gate("never")}`],
])("a checkpoint that is cut short by %s does not replace the one before it", async (_, rest) => {
  const workspace = await temporary();
  const start = await workspace.job(rewriting(rest), {
    download: ["state"],
    workspace: { checkpointSeconds: 0.1 },
    settings: { graceSeconds: 2 },
  });
  const pod = start();
  await storedFiles(workspace).toEqual({ state: "whole\n" });
  open(pod, "rewrite");
  await pod.until("at-never");
  await pod.stop();
  expect((await start().done).log).toBe("whole\n");
});

it.each([
  ["is opened for appending", "echo first >log", ": >log; exec 4>>log"],
  ["was cut short the last time too", "exec 4>log; echo first >&4", "exec 4>log"],
])("a later attempt's log replaces an earlier one's after a stop, if it %s", async (_, first, second) => {
  const workspace = await temporary();
  const script = `if [ -e log ]; then ${second}; echo second >&4; else ${first}; fi; ${gate("never")}`;
  const start = await workspace.job(script, { download: ["log"] });
  for (const text of ["first\n", "second\n"]) {
    const pod = start();
    await pod.until("at-never");
    await pod.stop();
    await storedFiles(workspace).toEqual({ log: text });
  }
});

it("a pod that stays gets its last whole checkpoint back for the next attempt", async () => {
  const workspace = await temporary();
  const line = `if ((MUSTER_TASK)); then ((MUSTER_ATTEMPT > 1)) && exit; ${gate("never")}; fi
    ${rewriting(`${halfWrite}; ${gate("never")}`)}`;
  const start = await workspace.job(line, {
    size: 2,
    download: ["state"],
    workspace: { checkpointSeconds: 0.1 },
  });
  const [lead, worker] = [start(0), start(1)];
  await storedFiles(workspace).toEqual({ state: "whole\n" });
  open(lead, "rewrite");
  await lead.until("at-never");
  await worker.stop();
  start(1);
  expect((await lead.done).log).toMatch(/^whole$/m);
});

it("a first checkpoint that is still being written is not taken for a log", async () => {
  const workspace = await temporary();
  const line = `[ -e mark ] && exec ls; ${halfWrite}; touch mark; ${gate("never")}`;
  const start = await workspace.job(line, {
    download: ["state", "mark"],
    workspace: { checkpointSeconds: 2 },
  });
  const pod = start();
  await storedFiles(workspace).toHaveProperty("mark");
  pod.kill();
  expect((await start().done).log).toBe("mark\n");
});
