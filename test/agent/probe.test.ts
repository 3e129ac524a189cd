import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { parseNotice } from "../../src/protocol/notice.ts";
import { dial, eventually, received } from "../support/link-peers.ts";
import { freePort, isHostReplaced, localCluster } from "../support/local-pod.ts";
import { textOf } from "../support/properties.ts";

const request = "GET /ready/the-uid HTTP/1.1\r\nHost: pod\r\n\r\n";

/** Starts a lead whose attempt N fails once there is a file `end-N`. */
async function startLead(spec, annotations) {
  const script =
    'touch "started-$MUSTER_ATTEMPT"; until [ -e "end-$MUSTER_ATTEMPT" ]; do sleep 0.01; done; false';
  const owned = { env: { MUSTER_OWNER: "the-uid" }, files: { "setting.owner": "the-uid" } };
  const start = await localCluster({ args: ["sh", "-c", script] }, { retries: 20, ...spec }, owned);
  const probePort = await freePort();
  const lead = start(0, { settings: { probePort }, annotations, canSkip: true });
  const ask = async (text) => {
    const socket = await dial(probePort);
    socket.write(text, "latin1");
    return String(await received(socket));
  };
  /** Resolves with the status of a probe, and its notice if it has one. */
  const probe = async () => {
    const answer = await ask(request);
    return { status: Number(answer.split(" ")[1]), ...parseNotice(answer) };
  };
  /** Moves the agent's clock on until it has answered a probe. A skip may drop a probe that has yet to be read. */
  const probeSkipping = async (milliseconds) => {
    const timer = setInterval(() => lead.skip(milliseconds), 50);
    const answer = await probe().finally(() => clearInterval(timer));
    return answer.status ? answer : probeSkipping(milliseconds);
  };
  const retry = (attempt) => {
    writeFileSync(lead.path(`end-${attempt - 1}`), "");
    return lead.until(`started-${attempt}`);
  };
  return { lead, start, probePort, ask, probe, probeSkipping, retry };
}

it("a probe is held until the pod has joined", async () => {
  const { start, ask, probe } = await startLead();
  let hasAnswer = false;
  const held = probe().finally(() => (hasAnswer = true));
  for (let count = 0; count < 5; count++) await ask("GET / HTTP/1.1\r\n\r\n");
  expect(hasAnswer).toBe(false);
  start(1);
  expect(await held).toEqual({ status: 200 });
});

it("a probe fails if the pod has not joined in the time that it may be held", async () => {
  expect(await (await startLead()).probeSkipping(100_000)).toEqual({ status: 503 });
});

it("a notice is one answer with the status 300, which leaves the pod ready, and only a request with the UID takes it", async () => {
  const { ask, probe, retry } = await startLead({ size: 1 });
  expect(await probe()).toEqual({ status: 200 });
  await retry(2);
  for (const path of ["/", "/ready/", "/ready/other", "/ready/the-uid2"])
    expect(await ask(`GET ${path} HTTP/1.1\r\n\r\n`)).toBe("");
  expect(await probe()).toMatchObject({ status: 300, serial: 1, attempts: 2 });
  await retry(3);
  expect([await probe(), await probe(), await probe()]).toEqual([
    { status: 300, serial: 2, attempts: 3 },
    { status: 200 },
    { status: 200 },
  ]);
});

it("notices are held back before the kubelet would drop their Events, and the newest is sent when it would not", async () => {
  const { lead, probe, retry } = await startLead({ size: 1 });
  const statuses = [];
  await lead.until("started-1");
  for (let attempt = 2; attempt <= 13; attempt++) {
    await retry(attempt);
    statuses.push((await probe()).status);
  }
  expect(statuses).toEqual([...Array(10).fill(300), 200, 200]);
  lead.skip(300_000);
  await eventually(probe).toMatchObject({ status: 300, serial: 11, attempts: 13 });
});

it("a pod of Kueue's that is slow to join passes, and says since when it has been joining and then joined", async () => {
  const { lead, start, probe, probeSkipping } = await startLead({}, { workload: "queued" });
  const joining = await probeSkipping(5000);
  expect([joining, await probe()]).toEqual([
    { status: 300, serial: 1, joiningSince: expect.any(Number) },
    { status: 200 },
  ]);
  start(1);
  await lead.until("started-1");
  const { joiningSince, joinedSince, status } = await probe();
  expect([status, joiningSince, joinedSince > joining.joiningSince]).toEqual([300, undefined, true]);
});

it("no other request gets an answer, or harms the agent, and a probe may come in pieces", async () => {
  const { probePort, probe } = await startLead({ size: 1 });
  const pieces = [
    "GET ",
    "POST ",
    "/ready/",
    "the-ui",
    " HTTP/1.1",
    "\r\n",
    "\r\n\r\n",
    "\n",
    "\0",
    "\xff",
    "x".repeat(1500),
  ];
  for (const text of fc.sample(textOf(pieces, 8), { seed: 1, numRuns: 300 }))
    expect(String(await received((await dial(probePort)).end(text, "latin1")))).toBe("");
  expect(await probe()).toEqual({ status: 200 });
  const socket = await dial(probePort);
  const answer = received(socket);
  for (const character of request) await new Promise((done) => socket.write(character, done));
  expect(String(await answer)).toMatch(/^HTTP\/1.1 200 /);
});

it("strangers, and probes that nobody waits for, cost bounded memory and time, and do not keep the kubelet out", async () => {
  const { lead, start, probePort, probe } = await startLead();
  const open = (sockets) => () => sockets.filter(({ closed }) => !closed).length;
  const connectAll = async (text) => {
    const sockets = [];
    for (let count = 0; count < 300; count++) sockets.push((await dial(probePort)).resume());
    for (const socket of sockets) socket.write(text);
    return sockets;
  };
  const probes = await connectAll(request);
  await eventually(open(probes)).toBeLessThanOrEqual(16);
  const strangers = [
    ...(await connectAll("x".repeat(100_000))),
    ...(await connectAll("GET /")),
    ...(await connectAll("")),
  ];
  await eventually(open(strangers)).toBeLessThanOrEqual(256);
  start(1);
  expect(await probe()).toEqual({ status: 200 });
  if (!isHostReplaced) expect(lead.peakMemory()).toBeLessThan(16);
  lead.skip(6000);
  await eventually(open(strangers)).toBe(0);
});
