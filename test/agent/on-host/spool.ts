// Usage: host spool.js OPTIONS. It runs a lead's log and spool in the working directory, and obeys the test's requests.
import { ControlSocket } from "../../../src/agent/control-socket.ts";
import { Log } from "../../../src/agent/output/log.ts";
import { Spool } from "../../../src/agent/output/spool.ts";
import { host } from "../../../src/agent/system/host.ts";
import { every, now } from "../../../src/agent/system/loop.ts";
import { bytesOf } from "../../../src/protocol/bytes.ts";

const { isReaderExpected, ...limits } = JSON.parse(host.args[0]);
// This clock moves only when the test says so, so that no lease expires on a busy machine.
let time = host.now();
host.now = () => time;
const { awaitEvents } = host;
host.awaitEvents = (poller, timeout) => awaitEvents(poller, Math.min(timeout, 20));

const spool = new Spool("spool", isReaderExpected, limits);
const counts = [];
const log = new Log({ spool, isQuiet: true, onCount: (lines) => counts.push(lines) });
const control = new ControlSocket("socket");
// As in a lead, something wakes the loop.
every(1000, () => undefined);

control.serve("output", (request, reader) => spool.serve(request, reader));
control.serve("skip", ({ milliseconds }) => (time += milliseconds));
control.serve("stop", ({ milliseconds }) => (spool.patienceEndsAt = now() + milliseconds));
control.serve("collect", async ({ pieces }, caller) => {
  for (const [task, stream, text] of pieces)
    log.write({ task: task ?? undefined, stream, bytes: bytesOf(text) });
  await log.flush();
  await spool.close();
  caller.send({ type: "collected", lines: log.lines, counts });
});
