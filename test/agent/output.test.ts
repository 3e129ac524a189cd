import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { runPod, startPod } from "../support/local-pod.ts";
import { firstDifference, numbers } from "../support/output.ts";

const logging = { quiet: true };
const noise = (outputLength) => createHash("shake128", { outputLength }).digest("binary");

function fileWith(text) {
  const folder = mkdtempSync(join(tmpdir(), "muster-output-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "input"), text, "latin1");
  return join(folder, "input");
}

it.each([
  ["every byte", noise(600_000)],
  ["escapes at each place in a frame", "\\\0\x1ex".repeat(100_000)],
  [
    "a flood of lines with blanks and escapes",
    numbers(1, 200_000).replaceAll("\n", " a\tb \\n \x1e\xff \\\n\n"),
  ],
  ["a flood with a few long lines and NULs", `${numbers(1, 300_000)}${"n ".repeat(4000)}\n\0`.repeat(3)],
  ["a line of 2 MB", `a\n${"x".repeat(2_000_000)}\nb\n`],
  ["text that looks like frames", "\x1emuster end 0 3 1 own\n".repeat(1000)],
  ["text that looks like an option", "-n"],
])("a task's output reaches the log and its file unchanged: %s", async (_, text) => {
  const pod = startPod(
    { command: `cat ${fileWith(text)}` },
    { spec: { logging }, settings: { logging: { directory: "files" } } },
  );
  const { code, report } = await pod.done;
  expect([code, report.lines]).toEqual([0, text.split("\n").length - 1]);
  for (const file of ["log", "files/attempt-1/task-0.log"])
    expect(firstDifference(readFileSync(pod.path(file), "latin1"), text)).toBeUndefined();
});

it("the lines of tasks that flood both streams stay whole and in order", async () => {
  const script = `seq -f "\\$MUSTER_TASK out %g" 50000 & seq -f "\\$MUSTER_TASK err %09000g" 100 >&2; wait`;
  const { log } = await startPod({ commands: { script } }, { spec: { logging, tasks: 2 } }).done;
  const streams = {};
  for (const [, name, number] of log.matchAll(/^(\d \w{3}) (\d+)\n/gm))
    streams[name] = `${streams[name] ?? ""}${Number(number)}\n`;
  const [out, err] = [numbers(1, 50_000), numbers(1, 100)];
  for (const [name, text] of Object.entries({ "0 out": out, "1 out": out, "0 err": err, "1 err": err }))
    expect(firstDifference(streams[name], text)).toBeUndefined();
});

it("the last lines of a task that fails after a flood are in its report", async () => {
  const script = "seq -f %099g 50000; exit 3";
  const { report } = await startPod({ commands: { script } }, { spec: { logging } }).done;
  expect(report.output.split("\n").map(Number)).toEqual(Array.from({ length: 14 }, (_, at) => 49_987 + at));
});

it("so is its last message on standard error, although that has overtaken the flood", async () => {
  const script = "seq 100000 110000; echo the mesh is broken >&2; seq 5000; exit 3";
  const { report } = await startPod({ commands: { script } }, { spec: { logging } }).done;
  expect(report.output.split("\n")).toEqual(expect.arrayContaining(["5000", "the mesh is broken"]));
});

it("a hook that fails at once ends the container, with its output", async () => {
  const { code, log } = await startPod({ command: "true", commands: { init: "echo early; exit 3" } }).done;
  expect([code, log]).toEqual([3, "early\n"]);
});

it("a last line with no line break does not run into another task's", async () => {
  const { log } = await startPod({ args: ["sh", "-c", "printf task$MUSTER_TASK"] }, { spec: { tasks: 3 } })
    .done;
  expect(log.split("\n").sort()).toEqual(["task0", "task1", "task2"]);
});

it("the container stays until a slow container runtime has read its log", async () => {
  const runtime = `mkfifo pipe; "$@" >pipe & exec <pipe
    until [ -e printed ]; do sleep 0.05; done; sleep 1; kill -0 $! && cat; wait $!`;
  const main = { args: ["sh", "-c", "echo last; touch printed"] };
  expect(await runPod(main, { prefix: ["bash", "-c", runtime, "-"] })).toMatchObject({
    code: 0,
    log: "last\n",
  });
});

it("trickles that are read in batches keep every line, in order", async () => {
  const script = "for line in $(seq 40); do echo $MUSTER_TASK $line; sleep 0.06; done";
  const { code, log } = await runPod({ args: ["sh", "-c", script] }, { spec: { tasks: 4 } });
  const linesOf = (task) => log.match(new RegExp(`(?<=^${task} )\\d+\\n`, "gm")).join("");
  expect([code, [0, 1, 2, 3].map(linesOf)]).toEqual([0, Array(4).fill(numbers(1, 40))]);
});

it("the container stays until its runtime has also emptied its own buffers, which it would drop", async () => {
  const runtime = `mkfifo pipe buffer; "$@" >pipe & agent=$!; dd bs=4k status=none <pipe >buffer & exec <buffer
    while kill -0 $agent 2>/dev/null; do dd bs=16k count=1 status=none; sleep 0.05; done; wait $agent`;
  // The work ends when the container's own pipe is empty, and the rest is in the runtime's buffer.
  const main = { args: ["sh", "-c", "seq 50000; until grep -qx 40000 log; do sleep 0.01; done"] };
  const { code, log } = await runPod(main, { prefix: ["bash", "-c", runtime, "-"] });
  expect([code, firstDifference(log, numbers(1, 50_000))]).toEqual([0, undefined]);
});
