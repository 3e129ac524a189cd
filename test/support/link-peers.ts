import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { bodyOf, decodeBody, encodeFrame, FrameSplitter } from "../../src/protocol/frames.ts";

/** What a test puts at one end of an agent's link, or in the middle of it. All of it is on the loopback. */

export const eventually = (read) => expect.poll(read, { timeout: 25_000, interval: 20 });

function owned(socket) {
  onTestFinished(() => void socket.destroy());
  return socket.setNoDelay().on("error", () => undefined);
}

/** Connects to an agent's port, once that is open. */
export async function dial(port) {
  for (;;) {
    const socket = connect(port, "127.0.0.1");
    if (await once(socket, "connect").then(Boolean, () => false)) return owned(socket);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

export async function listen(serve = () => undefined) {
  const server = createServer((socket) => serve(owned(socket))).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Resolves with all that arrives until the other end closes the connection. */
export function received(socket) {
  const pieces = [];
  socket.on("data", (data) => pieces.push(data));
  return new Promise((resolve) => socket.on("close", () => resolve(Buffer.concat(pieces))));
}

/** Passes each connection on to a port, and records what each end sends. */
export async function relayTo(target) {
  const relay = { connections: [], isOpen: true, onWorkerBytes: () => undefined };
  relay.port = await listen((worker) => {
    if (!relay.isOpen) return worker.destroy();
    const lead = owned(connect(target, "127.0.0.1"));
    const cut = () => [worker, lead].map((socket) => socket.destroy());
    const connection = { fromWorker: [], fromLead: [], worker, lead, cut };
    lead.on("connect", () => relay.connections.push(connection));
    worker.on(
      "data",
      (data) => (connection.fromWorker.push(data), relay.onWorkerBytes(data.length, connection)),
    );
    lead.on("data", (data) => connection.fromLead.push(data));
    worker.on("close", () => lead.end()).pipe(lead);
    lead.on("close", () => worker.end()).pipe(worker);
  });
  return relay;
}

function nonceOf(serial) {
  const nonce = Buffer.alloc(12);
  nonce.writeBigUInt64LE(BigInt(serial), 4);
  return nonce;
}

async function* bodiesOf(socket) {
  const splitter = new FrameSplitter();
  try {
    for await (const data of socket) {
      splitter.add(data);
      for (let body; (body = splitter.next()); ) yield Buffer.from(body);
    }
  } catch (error) {
    // A connection that is closed with unread input is reset.
    if (!error.code) throw error;
  }
}

/** Makes the handshake as a `worker` or a `lead`, with Node's cryptography and none of the agent's. */
export async function handshake(socket, end, key = "the job's key") {
  const [own, bodies] = [randomBytes(32), bodiesOf(socket)];
  socket.write(encodeFrame({ type: "random", bytes: own }));
  const theirs = decodeBody((await bodies.next()).value).bytes;
  const salt = Buffer.concat(end === "worker" ? [own, theirs] : [theirs, own]);
  const keyOf = (sender) =>
    Buffer.from(hkdfSync("sha256", key, salt, `muster link 1, from the ${sender}`, 32));
  const options = { authTagLength: 16 };
  let [sent, opened] = [0, 0];
  const peer = {
    socket,
    /** The next frame's body as it came, or nothing if the connection has ended. */
    nextSealed: async () => (await bodies.next()).value,
    seal(message) {
      const frame = Buffer.from(encodeFrame(message, 16));
      const cipher = createCipheriv("chacha20-poly1305", keyOf(end), nonceOf(sent++), options);
      const sealed = [cipher.update(bodyOf(frame).subarray(0, -16)), cipher.final(), cipher.getAuthTag()];
      return Buffer.concat([frame.subarray(0, 4), ...sealed]);
    },
    send: (message) => socket.write(peer.seal(message)),
    /** The next message of this type, or nothing if the connection ends first. */
    async next(type) {
      for (let body; (body = await peer.nextSealed()); ) {
        const other = end === "worker" ? "lead" : "worker";
        const cipher = createDecipheriv("chacha20-poly1305", keyOf(other), nonceOf(opened++), options);
        cipher.setAuthTag(body.subarray(-16));
        const message = decodeBody(Buffer.concat([cipher.update(body.subarray(0, -16)), cipher.final()]));
        if (!type || message.type === type) return message;
      }
    },
  };
  return peer;
}

/** The greeting of a pod of rank 1 that started at this time. */
export function helloOf(startedAt, fields) {
  const member = {
    rank: 1,
    pod: "c-1",
    node: "node",
    address: "127.0.0.1",
    addresses: [],
    incarnation: `at ${startedAt}`,
    startedAt,
  };
  return { type: "hello", member, owner: "", serial: 1, ...fields };
}
