import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { encodeFrame } from "../../src/protocol/frames.ts";
import { dial, eventually, handshake, helloOf, listen, received, relayTo } from "../support/link-peers.ts";
import { freePort, isHostReplaced, localCluster, startPod } from "../support/local-pod.ts";
import { firstDifference, numbers } from "../support/output.ts";

const shell = (script) => ({ args: ["sh", "-c", script] });
const untilGo = "until [ -e go ]; do sleep 0.02; done";

/** Starts the lead of two pods. `startWorker` starts the other, which reaches the lead through `relay`. */
async function startLead(main, options = {}) {
  const port = await freePort();
  const start = await localCluster(main, { logging: { quiet: true } }, { settings: { linkPort: port } });
  const relay = await relayTo(port);
  const startWorker = (more) => start(1, { settings: { linkPort: relay.port }, ...more });
  return { lead: start(0, options), port, relay, start, startWorker };
}

async function greet(port, hello, key) {
  const peer = await handshake(await dial(port), "worker", key);
  peer.send(hello);
  return peer;
}

describe("a lead and a worker", () => {
  it.each(["127.0.0.1", "::1"])(
    "run the work over %s, with neither Perl nor Python on the PATH",
    async (address) => {
      const options = {
        annotations: { "lead-ip": address },
        settings: { leadName: address },
        env: { PATH: "/none" },
      };
      const start = await localCluster({ args: ["/usr/bin/printenv", "MUSTER_POD_NAME"] }, {}, options);
      start(1);
      const { code, log } = await start(0).done;
      expect([code, log.trim().split("\n").sort()]).toEqual([0, ["c-0", "c-1"]]);
    },
  );

  it("find each other by DNS if the operator has given no address", async () => {
    const start = await localCluster(shell("true"), {}, { annotations: { "lead-ip": "" } });
    start(1);
    expect((await start(0).done).code).toBe(0);
  });

  it("send nothing in clear text", async () => {
    const main = {
      ...shell('echo "$SECRET" marked-command | tr a-z A-Z'),
      commands: { brokerPre: "export SECRET=marked-variable" },
    };
    const { lead, relay, startWorker } = await startLead(main);
    startWorker({ env: { MUSTER_POD_NAME: "marked-pod" } });
    expect((await lead.done).log).toBe("MARKED-VARIABLE MARKED-COMMAND\n".repeat(2));
    const wire = Buffer.concat(
      relay.connections.flatMap(({ fromWorker, fromLead }) => [...fromWorker, ...fromLead]),
    );
    expect(wire.length).toBeGreaterThan(1000);
    expect(wire.toString("latin1").replaceAll('{"type":"random"}', "")).not.toMatch(
      /marked|SECRET|"type"|job's key/i,
    );
  });

  it("go on without loss or rerun when their connection is cut in the middle of a flood", async () => {
    const { lead, relay, startWorker } = await startLead(shell('[ "$MUSTER_TASK" = 0 ] || seq 1000000'));
    const cutsAt = [5_000_000, 3_000_000, 1_000_000, 100_000];
    let passed = 0;
    relay.onWorkerBytes = (count, { cut }) => (passed += count) > cutsAt.at(-1) && cutsAt.pop() && cut();
    startWorker();
    const { code, log, report } = await lead.done;
    expect([code, report.attempts, cutsAt, firstDifference(log, numbers(1, 1_000_000))]).toEqual([
      0,
      1,
      [],
      undefined,
    ]);
  });

  it("lose no message when many small ones come one after another", async () => {
    const lines =
      "((MUSTER_TASK == 0)) || for ((n = 1000000; n < 1003000; n++)); do echo $n; ((n % 30)) || sleep 0; done";
    const { lead, startWorker } = await startLead({ commands: { rawScript: lines } });
    startWorker();
    expect(firstDifference((await lead.done).log, numbers(1_000_000, 1_002_999))).toBeUndefined();
  });

  it("leave a connection that has gone silent for a new one, with no rerun", async () => {
    const { lead, relay, startWorker } = await startLead(
      shell(`touch started; [ "$MUSTER_TASK" = 0 ] || { ${untilGo}; echo done; }`),
    );
    const worker = startWorker({ canSkip: true });
    await worker.until("started");
    for (const end of ["worker", "lead"]) relay.connections.at(-1)[end].unpipe();
    writeFileSync(worker.path("go"), "");
    worker.skip(7000);
    expect(await lead.done).toMatchObject({ code: 0, log: "done\n", report: { attempts: 1 } });
  });
});

it("a lead whose port is taken fails the start", async () => {
  const start = await localCluster(shell("true"), {}, { settings: { linkPort: await listen() } });
  const { report } = await start(0).done;
  expect(report).toMatchObject({
    reason: "StartFailed",
    message: expect.stringMatching(/Address (already )?in use/),
  });
});

describe("a lead", () => {
  it("sends nothing to a peer without the key, or of another owner", async () => {
    const { port } = await startLead(shell("true"));
    expect(await (await greet(port, helloOf(1), "another key")).nextSealed()).toBeUndefined();
    expect(await (await greet(port, helloOf(1, { owner: "another" }))).nextSealed()).toBeUndefined();
    const peer = await greet(port, helloOf(1));
    peer.send({ type: "ready" });
    expect((await peer.next("step")).step.args).toEqual(["sh", "-c", "true"]);
  });

  it.each([
    ["another key", { files: { key: "another key" } }],
    ["another owner", { files: { "setting.owner": "another" }, env: { MUSTER_OWNER: "another" } }],
  ])("gives no work to an agent with %s, and waits for its own", async (_, options) => {
    const { lead, relay, startWorker } = await startLead(shell("touch ran"));
    const stranger = startWorker(options);
    await eventually(() => relay.connections.length).toBeGreaterThan(2);
    expect(lead.has("ran")).toBe(false);
    const worker = startWorker();
    expect([(await lead.done).code, worker.has("ran"), stranger.has("ran")]).toEqual([0, true, false]);
  });

  it("answers a worker's recorded connection, or its own frames, with nothing but its random number", async () => {
    const { lead, port, relay, startWorker } = await startLead(
      shell(`touch started; [ "$MUSTER_TASK" = 1 ] || ${untilGo}`),
    );
    await startWorker().until("started");
    const { fromWorker, fromLead } = relay.connections.at(-1);
    const randomSize = encodeFrame({ type: "random", bytes: new Uint8Array(32) }).length;
    for (const recording of [fromWorker, fromLead]) {
      const socket = await dial(port);
      socket.write(Buffer.concat(recording));
      expect((await received(socket)).length).toBeLessThanOrEqual(randomSize);
    }
    writeFileSync(lead.path("go"), "");
    expect((await lead.done).report).toMatchObject({ exitCode: 0, attempts: 1 });
  });

  it("turns away a pod that is older than its rank's, and for good one that has been replaced", async () => {
    const { port } = await startLead(shell("true"));
    const answerTo = async (startedAt) => (await greet(port, helloOf(startedAt))).next();
    expect(await answerTo(200)).toMatchObject({ type: "welcome" });
    expect(await answerTo(100)).toMatchObject({ type: "refused", isFinal: false });
    expect(await answerTo(300)).toMatchObject({ type: "welcome" });
    expect(await answerTo(200)).toMatchObject({ type: "refused", isFinal: true });
  });

  it("resumes no link that the worker has missed the start of, and takes no greeting that a later one has overtaken", async () => {
    const { port } = await startLead(shell("true"));
    const answerTo = async (fields) => (await greet(port, helloOf(1, fields))).next();
    const { lead } = await answerTo({ serial: 5 });
    expect(await answerTo({ serial: 6, link: { lead, name: 5, received: 0 } })).toMatchObject({
      isResumed: true,
    });
    expect(await answerTo({ serial: 4 })).toMatchObject({ type: "refused" });
    expect(await answerTo({ serial: 7, link: { lead, name: 2, received: 0 } })).toMatchObject({
      isResumed: false,
    });
  });

  it("makes a pod that returns after it was replaced stop its task and exit, and does not disturb the new one", async () => {
    const script = `touch "started-$MUSTER_ATTEMPT"; trap 'touch saved; exit' TERM; [ "$MUSTER_TASK" = 0 ] || ${untilGo}`;
    const { lead, relay, start, startWorker } = await startLead(shell(script));
    const old = startWorker();
    await old.until("started-1");
    relay.isOpen = false;
    relay.connections.at(-1).cut();
    const replacement = start(1);
    await replacement.until("started-2");
    relay.isOpen = true;
    expect([await old.done, old.has("saved"), old.has("started-2")]).toMatchObject([
      { code: 75 },
      true,
      false,
    ]);
    writeFileSync(replacement.path("go"), "");
    expect((await lead.done).report).toMatchObject({ exitCode: 0, attempts: 2 });
  });

  it("survives any bytes in place of a handshake", async () => {
    const { lead, port, startWorker } = await startLead(shell("true"));
    const frame = (body) => Buffer.concat([Buffer.of(0, 0, body.length >> 8, body.length & 255), body]);
    const random = fc
      .constantFrom(0, 31, 32, 32, 32, 33)
      .map((size) => encodeFrame({ type: "random", bytes: new Uint8Array(size) }));
    const headers = ["null", "7", '{"type":"hello"}', '{"type":1}', "[".repeat(8000)].map((text) =>
      frame(frame(Buffer.from(text))),
    );
    const piece = fc.oneof(
      random,
      fc.uint8Array(),
      fc.uint8Array({ maxLength: 40, size: "max" }).map(frame),
      fc.constantFrom(...headers),
    );
    for (const pieces of fc.sample(fc.array(piece, { maxLength: 3 }), { seed: 1, numRuns: 300 }))
      await received((await dial(port)).end(Buffer.concat(pieces)));
    startWorker();
    expect(await lead.done).toMatchObject({ code: 0, log: "" });
  });

  it("spends bounded memory and time on strangers, and lets a worker in among them", async () => {
    const { lead, port, startWorker } = await startLead(
      shell(`touch started; [ "$MUSTER_TASK" = 1 ] || ${untilGo}`),
      { canSkip: true },
    );
    const strangers = [];
    for (let count = 0; count < 1300; count++) strangers.push((await dial(port)).resume());
    // Some never finish the longest frame that they may send, and some send that one byte at a time.
    for (const socket of strangers.slice(-600))
      socket.write(Buffer.concat([Buffer.of(0, 0, 32, 0), Buffer.alloc(6000)]));
    for (let count = 0; count < 500; count++)
      await Promise.all(strangers.slice(-20).map((socket) => new Promise((done) => socket.write("x", done))));
    const open = () => strangers.filter(({ closed }) => !closed).length;
    await eventually(open).toBeLessThanOrEqual(1024);
    await startWorker().until("started");
    if (!isHostReplaced) expect(lead.peakMemory()).toBeLessThan(32);
    lead.skip(11_000);
    await eventually(open).toBe(0);
    writeFileSync(lead.path("go"), "");
    expect((await lead.done).report).toMatchObject({ exitCode: 0, attempts: 1 });
  });
});

describe("a worker", () => {
  /** Starts a worker, and resolves once it has made the handshake with the test, which plays its lead. */
  async function playLead(key) {
    let accept;
    const accepted = new Promise((resolve) => (accept = resolve));
    const settings = { linkPort: await listen(accept) };
    const worker = startPod(shell("true"), { index: 1, spec: { size: 2 }, settings });
    return { worker, peer: await handshake(await accepted, "lead", key) };
  }

  const opening = [
    { type: "welcome", lead: "lead", startedAt: 1, isResumed: false, received: 0 },
    { type: "exports", exports: { variables: {}, folder: [0, "/"] } },
  ];
  const attempt = { type: "attempt", setup: { attempt: 1, args: [], variables: {}, defaults: {} } };
  const step = { type: "step", step: { kind: "task", args: ["touch", "ran"], processes: [{}] } };
  const withLength = (body) => Buffer.concat([Buffer.of(0, 0, body.length >> 8, body.length & 255), body]);

  it("takes no order from a lead without the key", async () => {
    const { worker, peer } = await playLead("another key");
    await peer.nextSealed();
    for (const message of [...opening, attempt, step]) peer.send(message);
    expect([await peer.nextSealed(), worker.has("ran")]).toEqual([undefined, false]);
  });

  it.each([
    ["is sealed", (peer) => peer.seal(step), true],
    ["is not sealed", () => encodeFrame(step)],
    ["has been changed", (peer) => peer.seal(step).map((byte, at) => byte ^ (at === 40))],
    ["comes after one that was dropped", (peer) => peer.seal(attempt) && peer.seal(step)],
    [
      "follows one that is sent a second time",
      (peer, { previous }) => Buffer.concat([previous, peer.seal(step)]),
    ],
    [
      "follows one of the worker's own",
      (peer, { reflected }) => Buffer.concat([withLength(reflected), peer.seal(step)]),
    ],
    [
      "is sealed for another connection",
      async () => {
        const other = (await playLead()).peer;
        return [...opening, attempt, { type: "heartbeat" }, step].map(other.seal).at(-1);
      },
    ],
  ])("runs a step only if its frame is sealed for it: one that %s", async (_, frameOf, isRun = false) => {
    const { worker, peer } = await playLead();
    await peer.next("hello");
    for (const message of opening) peer.send(message);
    await peer.next("ready");
    const previous = peer.seal(attempt);
    peer.socket.write(previous);
    peer.send({ type: "heartbeat", received: 0 });
    const reflected = await peer.nextSealed();
    peer.socket.write(await frameOf(peer, { previous, reflected }));
    if (isRun) await worker.until("ran");
    else expect([await peer.nextSealed(), worker.has("ran")]).toEqual([undefined, false]);
  });
});
