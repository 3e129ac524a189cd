import { spawn } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { encodeFrame } from "../../src/protocol/frames.ts";
import { leaseSeconds } from "../../src/protocol/output.ts";
import { messageReader } from "../../src/transfer/messages.ts";
import { eventually } from "../support/link-peers.ts";
import { startPod } from "../support/local-pod.ts";
import { bundled, hostProgram } from "../support/on-host.ts";
import { numbers } from "../support/output.ts";

const countTo = (last) => Array.from({ length: last }, (_, at) => [0, 1, `${at + 1}\n`]);

/** The real log and spool, with which a test plays the tasks and the CLI. By default a segment has one line, and three are kept. */
async function openSpool({ setup = ":", ...options } = {}) {
  const script = await bundled("test/agent/on-host/spool.ts");
  const path = (name) => join(dirname(script), name);
  const args = [hostProgram, script, JSON.stringify({ segmentBytes: 70, keptBytes: 200, ...options })];
  const child = spawn("bash", ["-c", `${setup}; exec "$@"`, "-", ...args], { cwd: path(".") });
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("latin1").on("data", (text) => (log += text));
  const isListening = () =>
    new Promise((resolve) =>
      connect(path("socket"), () => resolve(true))
        .on("error", () => resolve(false))
        .end(),
    );
  await eventually(isListening).toBe(true);

  const ask = (request) => {
    const [socket, read, entries] = [connect(path("socket")), messageReader(), []];
    onTestFinished(() => void socket.destroy());
    socket.on("data", (data) => entries.push(...read(data))).on("error", () => undefined);
    const say = (message) => socket.write(encodeFrame(message));
    say(request);
    return {
      entries,
      say,
      done: new Promise((resolve) => socket.on("close", () => resolve(entries[0]))),
      text: () => entries.map(({ bytes }) => Buffer.from(bytes).toString("latin1")).join(""),
      ended: () => eventually(() => entries.at(-1)?.type),
    };
  };
  return {
    path,
    ask,
    log: () => log,
    segments: () =>
      readdirSync(path("spool"))
        .map(Number)
        .sort((a, b) => a - b),
    collect: (pieces) => ask({ type: "collect", pieces }),
    follow: (reader, segment = 0) => ask({ type: "output", reader, segment }),
  };
}

it("every piece reaches the reader with its bytes, task and stream, and the lines are counted", async () => {
  const text = fc.string({
    unit: fc.constantFrom(..."\\\\\nn0036 %\0\x1e\x01\x7f\xff\r"),
    size: "+1",
    minLength: 1,
  });
  const pieces = fc.sample(fc.tuple(fc.constantFrom(undefined, 0, 12), fc.constantFrom(1, 2), text), {
    seed: 1,
    numRuns: 300,
  });
  const spool = await openSpool({ isReaderExpected: true, segmentBytes: 2000, keptBytes: 200_000 });
  const collector = spool.collect(pieces);
  const reader = spool.follow("run-a");
  await reader.ended().toBe("closed");
  reader.say({ type: "done" });
  const outputs = reader.entries.filter(({ type }) => type === "output");
  expect(
    outputs.map(({ task, stream, bytes }) => [task, stream, Buffer.from(bytes).toString("latin1")]),
  ).toEqual(pieces);
  const log = pieces.map(([, , each]) => each).join("");
  expect((await collector.done).lines).toBe(log.split("\n").length - 1);
  await eventually(spool.log).toBe(log);
});

it("a record is read whole, whatever it holds and wherever the connection splits it", () => {
  const closed = { type: "closed", bytes: Buffer.of() };
  const records = [
    { type: "segment", number: 0, linesBefore: 0, bytes: Buffer.of() },
    {
      type: "output",
      task: 3,
      stream: 2,
      bytes: Buffer.concat([Buffer.from("a\\n\0\n"), encodeFrame(closed)]),
    },
    { type: "output", stream: 1, bytes: Buffer.from("c\n") },
    closed,
  ];
  const data = Buffer.concat(records.map((record) => encodeFrame(record)));
  for (let size = 1; size <= data.length; size++) {
    const read = messageReader();
    const pieces = Array.from({ length: Math.ceil(data.length / size) }, (_, at) =>
      data.subarray(at * size, (at + 1) * size),
    );
    expect(
      pieces.flatMap((piece) => read(piece)).map((each) => ({ ...each, bytes: Buffer.from(each.bytes) })),
    ).toEqual(records);
  }
});

it("small pieces do not shorten what is kept, and one that the disk cannot take is not shown in part", async () => {
  const spool = await openSpool({ segmentBytes: 300, keptBytes: 3000 });
  await spool.collect(countTo(200)).done;
  const kept = spool
    .segments()
    .reduce((sum, number) => sum + statSync(spool.path(`spool/${number}`)).size, 0);
  expect([kept >= 3000 - 400, kept < 3000 + 2 * 400]).toEqual([true, true]);

  const full = await openSpool({ isReaderExpected: true, setup: "ulimit -f 1" });
  const collector = full.collect([...countTo(1), [0, 1, numbers(1, 1000)]]);
  const reader = full.follow("run-a");
  await reader.ended().toBe("failed");
  reader.say({ type: "done" });
  expect([reader.text(), (await collector.done).lines]).toEqual(["1\n", 1001]);
});

it("with no reader, the log waits for nothing and keeps only the last segments", async () => {
  const spool = await openSpool();
  await spool.collect(countTo(10)).done;
  expect(spool.segments()).toEqual([7, 8, 9]);
  const reader = spool.follow("logs-a");
  await reader.ended().toBe("closed");
  expect([reader.entries[0], reader.text()]).toMatchObject([
    { type: "segment", number: 7, linesBefore: 7 },
    "8\n9\n10\n",
  ]);
});

it("a lease holds the log until the reader acknowledges, and a reader can come back for a segment", async () => {
  const spool = await openSpool({ isReaderExpected: true });
  const collector = spool.collect(countTo(10));
  const first = spool.follow("run-a");
  await eventually(first.text).toBe("1\n2\n3\n");
  first.say({ type: "need", segment: 2 });
  await eventually(first.text).toBe("1\n2\n3\n4\n5\n");
  expect(spool.segments()).toEqual([2, 3, 4]);
  const second = spool.follow("run-a", 4);
  await eventually(second.text).toBe("5\n6\n7\n");
  second.say({ type: "need", segment: 7 });
  await second.ended().toBe("closed");
  expect([second.text(), collector.entries]).toEqual(["5\n6\n7\n8\n9\n10\n", []]);
  second.say({ type: "done" });
  await collector.done;
});

it.each([
  ["has expired", [{ type: "skip", milliseconds: leaseSeconds * 1000 + 1 }]],
  [
    "is held while the pod stops",
    [
      { type: "stop", milliseconds: 1000 },
      { type: "skip", milliseconds: 1001 },
    ],
  ],
])("a lease that %s does not hold the log", async (_, requests) => {
  const spool = await openSpool();
  const stuck = spool.follow("stuck");
  await stuck.ended().toBe("segment");
  const collector = spool.collect(countTo(10));
  await eventually(stuck.text).toBe("1\n2\n3\n");
  for (const request of requests) await spool.ask(request).done;
  expect([(await collector.done).lines, spool.segments()]).toEqual([10, [7, 8, 9]]);
});

it("a write that fails sends the reader to the log, frees the disk, and does not disturb the log", async () => {
  const spool = await openSpool({ isReaderExpected: true, segmentBytes: 100_000, setup: "ulimit -f 1" });
  const long = `${"x".repeat(2000)}\n`;
  const collector = spool.collect([...countTo(2), [0, 1, long], ...countTo(2)]);
  const reader = spool.follow("run-a");
  await reader.ended().toBe("failed");
  reader.say({ type: "done" });
  expect([reader.text(), (await collector.done).lines]).toEqual(["1\n2\n", 5]);
  await eventually(spool.log).toBe(`1\n2\n${long}1\n2\n`);
  await eventually(() => existsSync(spool.path("spool"))).toBe(false);
});

it("the count so far is reported, and the report does not grow with the output", async () => {
  const spool = await openSpool();
  const pieces = Array(4).fill([0, 1, `${"x".repeat(300_000)}\n`]);
  expect((await spool.collect(pieces).done).counts).toEqual([2, 4]);

  const pod = startPod({ args: ["seq", "300000"] });
  const { lines, linesSoFar } = (await pod.done).report;
  expect([lines, linesSoFar > 200_000, linesSoFar <= lines]).toEqual([300_000, true, true]);
  expect(pod.read("report").match(/^lines\w*/gm)).toEqual(["lines", "linesSoFar"]);
});
