import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { bundled, hostProgram, scratchFolder } from "./on-host.ts";

/** The agent's PMI servers on the real host, and clients that speak to them as MPI's libraries do. All text is bytes. */

export async function startServers() {
  const folder = scratchFolder();
  const script = await bundled("test/agent/on-host/pmi.ts");
  const child = spawn(hostProgram, [script, folder], { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const events = [];
  let onDone;
  createInterface(child.stdout).on("line", (line) => {
    const event = JSON.parse(line);
    if (event[0] === "done") onDone(event[1]);
    else events.push(event.join(" "));
  });
  const ask = (...request) =>
    new Promise<Record<string, string>[]>((resolve) => {
      onDone = resolve;
      child.stdin.write(`${JSON.stringify(request)}\n`);
    });
  return {
    folder,
    events,
    /** Resolves with each task's variables. */
    open: (podOfTask, isLinkDown = false) => ask(randomBytes(16).toString("hex"), podOfTask, isLinkDown),
    close: (variables) => ask(variables.PMIX_NAMESPACE),
  };
}

export function dial(variables) {
  const socket = connect(Number(variables.PMI_PORT.split(":")[1]), "127.0.0.1").setEncoding("latin1");
  onTestFinished(() => void socket.destroy());
  let unread = "";
  let wake = () => {};
  socket.on("data", (text) => {
    unread += text;
    wake();
  });
  socket.on("error", () => {}).on("close", () => wake());
  /** Resolves with nothing if the connection ends first. */
  const take = async (size) => {
    while (unread.length < size && !socket.destroyed) await new Promise<void>((resolve) => (wake = resolve));
    if (unread.length < size) return undefined;
    const taken = unread.slice(0, size);
    unread = unread.slice(size);
    return taken;
  };
  const send = (text) => void socket.write(text, "latin1");
  return { send, take, ended: () => take(Infinity).then(() => unread) };
}

export async function joinByPmi1(variables) {
  const connection = dial(variables);
  const line = async () => {
    let text = "";
    for (let letter; (letter = await connection.take(1)) !== "\n"; text += letter)
      if (!letter) return undefined;
    return text;
  };
  const ask = (request) => {
    connection.send(`${request}\n`);
    return line();
  };
  const greeting = [
    await ask(`cmd=initack pmiid=${variables.PMI_ID}`),
    await line(),
    await line(),
    await line(),
  ];
  const get = async (key) => /rc=0 .*value=(.*)/.exec(await ask(`cmd=get kvsname=any key=${key}`))?.[1];
  return { ...connection, greeting, ask, get };
}

export function int(value, size = 4) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes.toString("latin1", 8 - size);
}

export const one = (packed) => int(1) + packed;
export const string = (text) => `${int(text.length + 1)}${text}\0`;
export const size = (count) => int(15, 2) + int(count, 8);

export function pmixGreeting(name, rank, role = 0) {
  const body = `native\0${int(8)}${int(0, 8)}${int(role, 1)}${name}\0${int(rank)}5.0.8\0v3\0\x01hash\0`;
  return `${int(-1, 8)}${String.fromCharCode(body.length)}${int(0, 7)}${body}`;
}

export async function joinByPmix(variables) {
  const connection = dial(variables);
  const name = variables.PMIX_NAMESPACE;
  connection.send(pmixGreeting(name, variables.PMIX_RANK));
  await connection.take(8);
  let tag = 100;
  const post = (command, body = "") =>
    connection.send(int(0) + int(++tag) + int(body.length + 5) + int(0) + one(int(command, 1)) + body);
  const receive = async () => {
    const header = await connection.take(16);
    if (!header) return undefined;
    const fields = Buffer.from(header, "latin1");
    const body = await connection.take(fields.readUInt32BE(8));
    return { tag: fields.readUInt32BE(4), status: Buffer.from(body, "latin1").readInt32BE(4), body };
  };
  const ask = (command, body = "") => {
    post(command, body);
    return receive();
  };
  const buffer = (scope, bytes) => one(int(scope, 1)) + one(`\x01${size(bytes.length)}${bytes}`);
  const ranks = (list) =>
    one(size(list.length)) + int(list.length) + list.map((rank) => string(name) + int(rank)).join("");
  return {
    ...connection,
    ...{ name, post, receive, ask, ranks },
    commit: (local, remote) => ask(2, buffer(1, local) + buffer(2, remote)),
    fence: (list = [-2]) => ask(3, ranks(list) + one(size(0))),
    get: (rank) => ask(4, one(string(name)) + one(int(rank)) + one(size(0))),
  };
}
