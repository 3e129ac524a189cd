import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { planOf } from "../../../test/support/plans.ts";
import { spoolParser } from "../cli/spool-format.ts";
import { entrypointConfigMap } from "../controller/children/entrypoint.ts";
import { parseReport } from "./report.ts";

const escapes = { "\\": "\\0134", "\n": "\\n", "\0": "\\0000", "\x1e": "\\0036" };
const escaped = (text) => [...text].map((character) => escapes[character] ?? character).join("");
const eventually = (read) => expect.poll(read, { timeout: 20_000, interval: 10 });

/** A folder with the real scripts, in which a test plays the collector and the CLI. Segments are tiny, and three are kept. */
function openPod({ isReaderExpected = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "muster-spool-"));
  const path = (name) => join(folder, name);
  const children = [];
  const files = {
    ...entrypointConfigMap(planOf({ containers: [{ image: "app", command: "true" }] })).data,
    "setting.base": folder,
    "setting.reportFile": path("report"),
    "setting.readerExpected": isReaderExpected ? "true" : "",
    "muster/events": "",
    "muster/report": "",
  };
  mkdirSync(path("muster"));
  for (const [name, text] of Object.entries(files)) writeFileSync(path(name), text);
  const bash = (...args) => {
    const child = spawn("bash", ["--norc", "-p", ...args], {
      cwd: folder,
      env: { PATH: process.env.PATH, LC_ALL: "C" },
      detached: true,
    });
    const started = { child, stdout: "", done: once(child, "close") };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (started.stdout += data));
    children.push(child);
    return started;
  };
  onTestFinished(() => {
    // A group may end at any moment, so it is no error if one is gone.
    const groups = children.filter(({ exitCode }) => exitCode === null).map(({ pid }) => `-${pid}`);
    spawnSync("bash", ["-c", 'kill -KILL -- "$@"', "-", ...groups]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return {
    path,
    report: () => parseReport(readFileSync(path("report"), "utf8")),
    segments: () =>
      readdirSync(path("muster-output"))
        .map(Number)
        .sort((a, b) => a - b),
    collect: (script) =>
      bash(
        "-c",
        `muster_files=$PWD; source ./common.sh; source ./spool.sh; mkfifo muster/never
        muster_segment_bytes=1 muster_kept_segments=3 muster_connect_seconds=100
        spool() { local text=$3; muster_print_output "$1" "$2" >>log; }
        count_to() { for ((n = 1; n <= $1; n++)); do spool 0 1 "$n\\n"; done; }
        muster_open_spool; ${script}; muster_close_spool`,
      ),
    follow: (id, first = 0) => {
      const { child } = bash(path("spool-reader.sh"), "follow", id, String(first));
      const parse = spoolParser();
      const entries = [];
      child.stdout.on("data", (data) => entries.push(...parse(data)));
      return {
        entries,
        say: (line) => child.stdin.write(`${line}\n`),
        text: () => entries.map(({ bytes }) => bytes ?? "").join(""),
        ended: () => eventually(() => entries.at(-1)?.type),
      };
    },
  };
}

it("every piece reaches the reader with its bytes, task and stream, and the lines are counted", async () => {
  const text = fc.string({
    unit: fc.constantFrom(..."\\\\\nn0036 %\0\x1e\x01\x7f\xff\r"),
    size: "+1",
    minLength: 1,
  });
  const pieces = fc.sample(fc.tuple(fc.constantFrom("-", 0, 12), fc.constantFrom(1, 2), text), {
    seed: 1,
    numRuns: 300,
  });
  const pod = openPod({ isReaderExpected: true });
  writeFileSync(
    pod.path("pieces"),
    pieces.map(([task, stream, text]) => `${task} ${stream} .${escaped(text)}.\n`).join(""),
    "latin1",
  );
  const collector = pod.collect(
    `muster_segment_bytes=2000 muster_kept_segments=100
    while read -r task stream text; do spool "$task" "$stream" "\${text:1:-1}"; done <pieces`,
  );
  const reader = pod.follow("run-a");
  await reader.ended().toBe("closed");
  reader.say("done");
  await collector.done;
  expect(
    reader.entries.flatMap(({ task = "-", stream, bytes }) =>
      bytes ? [[task, stream, bytes.toString("latin1")]] : [],
    ),
  ).toEqual(pieces);
  const log = pieces.map(([, , text]) => text).join("");
  expect([readFileSync(pod.path("log"), "latin1"), pod.report().lines]).toEqual([
    log,
    log.split("\n").length - 1,
  ]);
});

it("a block is read whole, whatever it holds and wherever the connection splits it", () => {
  const block = "a\\n\0\n\x1eclosed\n0 1 b\n";
  const data = Buffer.from(`\x1esegment 0 0\n\x1eblock 3 2 ${block.length}\n${block}- 1 c\\n\n\x1eclosed\n`);
  for (let size = 1; size <= data.length; size++) {
    const parse = spoolParser();
    const pieces = Array.from({ length: Math.ceil(data.length / size) }, (_, at) =>
      data.subarray(at * size, (at + 1) * size),
    );
    expect(pieces.flatMap((piece) => parse(piece))).toEqual([
      { type: "segment", number: 0, linesBefore: 0 },
      { type: "output", task: 3, stream: 2, bytes: Buffer.from(block) },
      { type: "output", task: undefined, stream: 1, bytes: Buffer.from("c\n") },
      { type: "closed" },
    ]);
  }
});

it("small blocks do not shorten what is kept, and one that the disk cannot take is not shown in part", async () => {
  const pod = openPod();
  const blocks = "seq 3 >block; for n in {1..20}; do muster_print_block 0 1 block 6 >/dev/null; done";
  await pod.collect(`muster_segment_bytes=30; ${blocks}`).done;
  expect(pod.segments()).toHaveLength(11);

  const full = openPod({ isReaderExpected: true });
  const collector = full.collect(
    `seq 1000 >block; count_to 1; trap '' XFSZ; ulimit -f 1; muster_print_block 0 1 block 3893 >/dev/null`,
  );
  const reader = full.follow("run-a");
  await reader.ended().toBe("failed");
  reader.say("done");
  await collector.done;
  expect([reader.text(), full.report().lines]).toEqual(["1\n", 1001]);
});

it("with no reader, the collector waits for nothing and keeps only the last segments", async () => {
  const pod = openPod();
  await pod.collect("count_to 10").done;
  expect(pod.segments()).toEqual([7, 8, 9]);
  const reader = pod.follow("logs-a");
  await reader.ended().toBe("closed");
  expect([reader.entries[0], reader.text()]).toEqual([
    { type: "segment", number: 7, linesBefore: 7 },
    "8\n9\n10\n",
  ]);
});

it("a lease holds the collector until the reader acknowledges, and a reader can come back for a segment", async () => {
  const pod = openPod({ isReaderExpected: true });
  const collector = pod.collect("count_to 10");
  const first = pod.follow("run-a");
  await eventually(first.text).toBe("1\n2\n3\n");
  first.say(2);
  await eventually(first.text).toBe("1\n2\n3\n4\n5\n");
  expect(pod.segments()).toEqual([2, 3, 4]);
  const second = pod.follow("run-a", 4);
  await eventually(second.text).toBe("5\n6\n7\n");
  second.say(7);
  await second.ended().toBe("closed");
  expect([second.text(), collector.child.exitCode]).toEqual(["5\n6\n7\n8\n9\n10\n", null]);
  second.say("done");
  await collector.done;
});

it.each([
  ["has expired", "muster_write_lease gone 0 1"],
  [
    "is held while the pod stops",
    "muster_write_lease stuck 0 1000; muster_spool_stop_seconds=1; muster_event stop",
  ],
])("a lease that %s does not hold the collector", async (_, prepare) => {
  const pod = openPod();
  await pod.collect(`${prepare}; count_to 10`).done;
  expect([pod.segments(), pod.report().lines]).toEqual([[7, 8, 9], 10]);
});

it("a write that fails sends the reader to the log, frees the disk, and does not disturb the collector", async () => {
  const pod = openPod({ isReaderExpected: true });
  const collector = pod.collect(
    `muster_segment_bytes=100000; trap '' XFSZ; ulimit -f 1; ln -s /dev/null log
    count_to 2; spool 0 1 "${"x".repeat(2000)}\\n"; count_to 2; echo after`,
  );
  const reader = pod.follow("run-a");
  await reader.ended().toBe("failed");
  reader.say("done");
  await collector.done;
  expect([reader.text(), collector.stdout, pod.report().lines]).toEqual(["1\n2\n", "after\n", 5]);
  expect(existsSync(pod.path("muster-output"))).toBe(false);
});

it("the count so far is reported, and the list of reported values does not grow with the output", async () => {
  const pod = openPod();
  await pod.collect("count_to 50; muster_report attempts 1").done;
  expect([pod.report().linesSoFar, readFileSync(pod.path("muster/report"), "utf8")]).toEqual([
    50,
    "attempts=1\nlines=50\n",
  ]);
});
