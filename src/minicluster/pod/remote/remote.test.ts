import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, it, onTestFinished } from "vitest";
import { startPod } from "../../../../test/support/fake-pod.ts";
import { firstDifference, numbers } from "../../../../test/support/output.ts";
import { runtimes } from "../../runtimes/index.ts";
import floodSend from "../flood-send.sh";
import frames from "../frames.sh";

const key = "the cluster's key";
const sign = (...words) =>
  createHash("sha256")
    .update(`${key}\n${words.join(" ")}\n${key}\n`)
    .digest("hex");
const eventually = (read) => expect.poll(read, { timeout: 20_000, interval: 20 });

async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server;
}

async function freePort() {
  const server = await listen();
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts one of the two pods of a MiniCluster under `runtime: plain`, whose lead is on the loopback. */
function startRank(index, port, command, { floodPort = 0, ...env } = {}) {
  const pod = startPod(
    { command },
    {
      index,
      runtime: runtimes.plain,
      spec: { runtime: "plain", size: 2, logging: { quiet: true } },
      settings: { leadPort: String(port), leadAddress: "127.0.0.1", floodPort: String(floodPort) },
      files: {
        "setting.keyFile": "remote.key",
        "remote.key": `${key}\n`,
        // A task does without blocks if the lead is slow to listen, as it may be on a busy machine.
        "flood-send.sh": floodSend.replace("SECONDS + 2)", "SECONDS + 15)"),
      },
      env: { MUSTER_POD_IP: "127.0.0.1", ...env },
    },
  );
  writeFileSync(pod.path("lead-ip"), "127.0.0.1");
  return pod;
}

function linesOf(socket) {
  onTestFinished(() => void socket.destroy());
  const lines = createInterface({ input: socket.on("error", () => undefined) })[Symbol.asyncIterator]();
  return async () => (await lines.next()).value;
}

/** A PATH with every program of /usr/bin but those that match. */
function pathWithout(pattern) {
  const folder = mkdtempSync(join(tmpdir(), "muster-path-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of readdirSync("/usr/bin").filter((name) => !pattern.test(name)))
    symlinkSync(join("/usr/bin", name), join(folder, name));
  return folder;
}

it.each([
  ["Perl", /^python/],
  ["Python", /^perl/],
])("the lead runs a task in a worker with %s as its listener", async (_, missing) => {
  const port = await freePort();
  const env = { PATH: pathWithout(missing) };
  const [lead] = [0, 1].map((index) => startRank(index, port, "printenv MUSTER_POD_NAME", env));
  const { code, log } = await lead.done;
  expect([code, log.trim().split("\n").sort()]).toEqual([0, ["c-0", "c-1"]]);
});

it("a lead with neither fails the start, and says what the image needs", async () => {
  const { report } = await startRank(0, await freePort(), "true", { PATH: pathWithout(/^(perl|python)/) })
    .done;
  expect(report).toMatchObject({
    reason: "StartFailed",
    message: expect.stringContaining("perl or python3"),
  });
});

it("so does one whose port is taken", async () => {
  const { report } = await startRank(0, (await listen()).address().port, "true").done;
  expect(report).toMatchObject({ reason: "StartFailed", message: expect.stringContaining("already in use") });
});

/** A command whose task in the worker prints 2 MB, and whose task in the lead waits for a file named `go`. */
const flood = "bash -c 'if ((MUSTER_TASK)); then seq 300000; else until [ -e go ]; do sleep 0.1; done; fi'";

async function floodLead(floodPort) {
  let port = floodPort;
  while (port === floodPort) port = await freePort();
  const [lead] = [0, 1].map((index) => startRank(index, port, flood, { floodPort }));
  await eventually(() => lead.read("log").endsWith("\n300000\n")).toBe(true);
  const hasBlocks = readdirSync(lead.path("shared/muster-output")).some((name) =>
    lead.read(`shared/muster-output/${name}`).includes("\x1eblock 1 1 "),
  );
  const finish = async () => {
    writeFileSync(lead.path("go"), "");
    return firstDifference((await lead.done).log, numbers(1, 300_000));
  };
  return { hasBlocks, finish };
}

it("a worker's flood reaches the lead in blocks, and the lead takes none from a peer without the key", async () => {
  const floodPort = await freePort();
  const { hasBlocks, finish } = await floodLead(floodPort);
  const answerTo = async (signWith) => {
    const socket = connect(floodPort, "127.0.0.1");
    const nextLine = linesOf(socket);
    socket.write("mine\n");
    const [nonce] = (await nextLine()).split(" ");
    socket.write(`${signWith("task", nonce)}\n5\n`);
    // A connection that is closed with unread input is reset.
    return nextLine().catch(() => undefined);
  };
  expect([await answerTo(() => "0".repeat(64)), await answerTo(sign)]).toEqual([undefined, "0"]);
  expect([hasBlocks, await finish()]).toEqual([true, undefined]);
});

it("a flood arrives whole in frames if something else has the lead's port for blocks", async () => {
  const stranger = await listen();
  let received = "";
  stranger.on("connection", (socket) => {
    socket.on("error", () => undefined).on("data", (data) => (received += data));
    socket.write(`nonce ${"0".repeat(64)}\n`);
  });
  const { hasBlocks, finish } = await floodLead(stranger.address().port);
  expect([hasBlocks, await finish()]).toEqual([false, undefined]);
  expect(received).toMatch(/^[\da-f-]+\n$/);
});

/** Answers the lead as a worker would, and resolves with a function that reads its next line. */
async function joinAs(port, startTime, signWith = sign) {
  await eventually(() => readFileSync("/proc/net/tcp", "utf8")).toContain(
    `0100007F:${port.toString(16).toUpperCase().padStart(4, "0")} 00000000:0000 0A`,
  );
  const socket = connect(port, "127.0.0.1");
  const nextLine = linesOf(socket);
  socket.write("mine\n");
  const [, nonce] = (await nextLine()).split(" ");
  socket.write(`1 127.0.0.1 ${startTime} ${signWith("worker", nonce, 1, "127.0.0.1", startTime)}\n`);
  return nextLine;
}

it("the lead sends nothing to a peer without the key, and turns away a pod that has been replaced", async () => {
  const port = await freePort();
  startRank(0, port, "sleep 60");
  expect(await (await joinAs(port, 200, () => "0".repeat(64)))()).toBeUndefined();
  const nextLine = await joinAs(port, 200);
  await eventually(nextLine).toContain("muster_work");
  expect(await (await joinAs(port, 100))()).toBe("+replaced");
});

it.each([
  ["is signed", (nonce, text) => sign("request", nonce, 1, 7, text), true],
  ["is signed for another connection", (_, text) => sign("request", "other", 1, 7, text), false],
  ["is sent a second time", (nonce, text) => sign("request", nonce, 2, 7, text), false],
  ["has been changed", (nonce) => sign("request", nonce, 1, 7, "true"), false],
])("a worker runs a request only if it is signed: one that %s", async (_, signRequest, isRun) => {
  const server = await listen();
  const greeted = new Promise((resolve) =>
    server.on("connection", async (socket) => {
      const nextLine = linesOf(socket);
      const nonce = await nextLine();
      if (nonce) resolve({ socket, nextLine, nonce });
    }),
  );
  const worker = startRank(1, server.address().port, "true");
  const { socket, nextLine, nonce } = await greeted;
  socket.write(`id ours ${sign("lead", nonce, "id", "ours")}\n`);
  await nextLine();
  socket.write(`+7 ${signRequest(nonce, "touch ran")} touch ran\n`);
  expect([await nextLine(), worker.has("ran")]).toEqual([
    isRun ? "\x1emuster reply - 7 1 0" : undefined,
    isRun,
  ]);
});

it("no message is lost when it comes just as the wait for it times out", () => {
  const script = `${frames}
    exec {input}< <(for ((n = 1000000; n < 1003000; n++)); do muster_post $n; ((n % 3)) || sleep 0; done)
    until muster_await_message $input 0.0001 && echo $muster_message; (($? == 2)); do :; done`;
  const output = execFileSync("bash", ["-c", script], { encoding: "utf8" });
  expect(firstDifference(output, numbers(1_000_000, 1_002_999))).toBeUndefined();
});
