import { createHash, randomBytes } from "node:crypto";
import { PassThrough, Readable } from "node:stream";
import { expect, it } from "vitest";
import { StreamSender } from "../../src/minicluster/cli/files/stream.ts";
import { localCluster, runPod, startPod } from "../support/local-pod.ts";
import { LocalTransfer } from "../support/local-transfer.ts";

const running = (line) => ({ args: ["sh", "-c", line] });
const md5 = (bytes) => createHash("md5").update(bytes).digest("hex");

function sendFile(pod, text) {
  const parcel = { bytes: text.length, read: () => Readable.from([Buffer.from(text)]) };
  return new LocalTransfer(pod).send(["stdin", "0"], parcel, () => ({ done: 0 }));
}

function stream(pod, pipe) {
  const stop = new AbortController();
  const [sender, lead] = [new StreamSender(pipe, stop.signal), new LocalTransfer(pod)];
  const sendTo = (transfer) => sender.sendTo(transfer).catch(() => undefined);
  void sendTo(lead);
  return { stop, lead, sendTo };
}

const pipeWith = (bytes) => new PassThrough().end(bytes);

it("a file goes to task 0 of each attempt, and every other task reads end of file", async () => {
  const main = running('echo "$MUSTER_ATTEMPT $MUSTER_TASK <$(cat)>"; [ $MUSTER_ATTEMPT$MUSTER_TASK != 10 ]');
  const start = await localCluster(main, { stdin: "file", tasks: 3, retries: 1 });
  const [lead] = [start(0), start(1)];
  await sendFile(lead, "sent");
  const { code, log } = await lead.done;
  expect(code).toBe(0);
  for (const line of ["1 0 <sent>", "2 0 <sent>", "2 1 <>", "2 2 <>"]) expect(log).toContain(line);
});

it("a new lead gets the file from a worker", async () => {
  const start = await localCluster(running("cat >draft; mv draft read; exec sleep 600"), { stdin: "file" });
  const [lead, worker] = [start(0), start(1)];
  await sendFile(lead, "sent");
  await worker.until("read");
  lead.kill();
  const next = start(0);
  await next.until("read");
  expect(next.read("read")).toBe("sent");
});

it("a stream goes on at the right byte after its connection is cut", async () => {
  const data = randomBytes(12e6);
  const pod = startPod(running("touch began; md5sum /dev/stdin"), { spec: { stdin: "stream" } });
  const pipe = new PassThrough();
  const { lead } = stream(pod, pipe);
  await new Promise((written) => pipe.write(data.subarray(0, 7e6), written));
  await pod.until("began");
  lead.commands[0].kill("SIGKILL");
  pipe.end(data.subarray(7e6));
  expect(await pod.done).toMatchObject({ code: 0, log: expect.stringContaining(md5(data)) });
});

it("an endless stream is read only a little ahead of the task, even once the task has closed it", async () => {
  let produced = 0;
  const endless = new Readable({
    read: (size) => endless.push(Buffer.alloc(size, "y\n"), void (produced += size)),
  });
  const pod = startPod(running("head -n 1; exec <&-; sleep 1"), { spec: { stdin: "stream" } });
  stream(pod, endless);
  expect(await pod.done).toMatchObject({ code: 0, log: expect.stringContaining("y\n") });
  expect(produced).toBeLessThan(4 * 2 ** 20);
});

it("a later attempt gets a short stream again, and fails by name where a long one is gone", async () => {
  const run = (size) => {
    const pod = startPod(running("wc -c; [ $MUSTER_ATTEMPT = 2 ]"), {
      spec: { stdin: "stream", retries: 3 },
    });
    stream(pod, pipeWith(Buffer.alloc(size)));
    return pod.done;
  };
  const [short, long] = await Promise.all([run(3e6), run(9e6)]);
  expect([short.code, short.log.match(/^\d+$/gm)]).toEqual([0, ["3000000", "3000000"]]);
  expect([long.code, long.log.match(/^\d+$/gm)]).toEqual([1, ["9000000"]]);
  expect(long.report).toMatchObject({
    attempts: 2,
    message: expect.stringContaining("only the first 4 MiB"),
  });
});

it("a new lead gets a short stream again from the CLI", async () => {
  const start = () =>
    startPod(running("cat >draft; mv draft read; exec sleep 600"), { spec: { stdin: "stream" } });
  const first = start();
  const { sendTo } = stream(first, pipeWith("sent"));
  await first.until("read");
  const next = start();
  await sendTo(new LocalTransfer(next));
  await next.until("read");
  expect(next.read("read")).toBe("sent");
});

it("a stream whose sender stops never ends, and fails the task that waits for more", async () => {
  const pod = startPod(running("read line; touch began; cat; echo saw the end"), {
    spec: { stdin: "stream" },
  });
  const pipe = new PassThrough();
  pipe.write("first\n");
  const { stop } = stream(pod, pipe);
  await pod.until("began");
  stop.abort();
  const { code, log, report } = await pod.done;
  expect([code, log]).toEqual([1, expect.not.stringContaining("saw the end")]);
  expect(report.message).toMatch(/task 0 waits for standard input that cannot come: .* has stopped/);
});

it("input that is not sent fails only the work that reads it", async () => {
  const run = (line, stdin) => runPod(running(line), { spec: { stdin } });
  const ends = await Promise.all([
    run("sleep 2 | cat", "unsent"),
    run("true", "stream"),
    run("wc -l", "unsent"),
  ]);
  expect(ends.map(({ code }) => code)).toEqual([0, 0, 1]);
  expect(ends[2].report.message).toContain("did not stay to send it");
});
