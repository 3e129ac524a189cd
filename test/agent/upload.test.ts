import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, it } from "vitest";
import { encodeFrame } from "../../src/protocol/frames.ts";
import { awkwardTree, readTree, writeTree } from "../support/desk.ts";
import { localCluster, startPod } from "../support/local-pod.ts";
import { folderWith, LocalTransfer } from "../support/local-transfer.ts";

const spec = { transfer: { upload: true } };
const idle = { args: ["sh", "-c", "touch ../began; exec sleep 600"], workingDir: "work" };
const upload = (pod, folder, options) => new LocalTransfer(pod, options).sendFolder(["upload", "0"], folder);

it("every pod gets the upload with its names, modes and times, from an image with no tools", async () => {
  const desk = folderWith({
    ...awkwardTree,
    "bin/run": "#!/bin/sh\n",
    big: randomBytes(3e6).toString("hex"),
  });
  chmodSync(join(desk, "bin/run"), 0o751);
  for (const name of ["bin/run", "bin"]) utimesSync(join(desk, name), 1000.5, 1000.5);
  const main = { args: ["/bin/sh", "-c", ":"], workingDir: "work" };
  const start = await localCluster(main, { ...spec, size: 3 }, { env: { PATH: "/nowhere" } });
  const pods = [0, 1, 2].map((rank) => start(rank));
  expect(await upload(pods[0], desk)).toBe(true);
  expect(await pods[0].done).toMatchObject({ code: 0 });
  for (const pod of pods) {
    expect(readTree(pod.path("work"))).toEqual(readTree(desk));
    expect(statSync(pod.path("work/bin/run"))).toMatchObject({ mode: 0o100751, mtimeMs: 1_000_500 });
    expect(statSync(pod.path("work/bin")).mtimeMs).toBe(1_000_500);
  }
});

it("a new lead gets the upload as it was sent, from a worker, and asks the CLI for nothing", async () => {
  const desk = folderWith({ input: "as sent" });
  const start = await localCluster(idle, spec);
  const [lead, worker] = [start(0), start(1)];
  await upload(lead, desk);
  await worker.until("began");
  writeTree(worker.path("work"), { input: "changed" });
  lead.kill();
  const next = start(0);
  expect(await new LocalTransfer(next).sendFolder(["upload", "15"], desk)).toBe(false);
  expect(next.read("work/input")).toBe("as sent");
});

it("an upload that is offered in the agent's first moment is wanted", { repeats: 9 }, async () => {
  const pod = startPod(idle, { spec });
  const path = pod.path("shared/muster/socket");
  const dial = async () => {
    const socket = connect(path);
    socket.write(encodeFrame({ type: "upload", seconds: 0 }));
    return once(socket, "connect").then(() => socket, dial);
  };
  const socket = await dial();
  const [answer] = await Promise.race([once(socket, "data"), once(socket, "close")]);
  socket.destroy();
  expect(String(answer)).toContain("wanted");
});

it("the lead serves more workers than it sends to at once", async () => {
  const data = randomBytes(1e6);
  const start = await localCluster({ args: ["true"], workingDir: "work" }, { ...spec, size: 20 });
  const pods = Array.from({ length: 20 }, (_, rank) => start(rank));
  await upload(pods[0], folderWith({ data }));
  expect(await pods[0].done).toMatchObject({ code: 0 });
  expect(pods.filter((pod) => readFileSync(pod.path("work/data")).equals(data))).toHaveLength(20);
});

it("in a remote cluster, which has no lead, the first pod serves the others", async () => {
  const start = await localCluster(idle, spec, { settings: { isRemote: true } });
  const [first, second] = [start(0), start(1)];
  await upload(first, folderWith({ input: "sent" }));
  await second.until("work/input");
});

it("an upload that is damaged on its way leaves nothing behind, and is sent again", async () => {
  const pod = startPod(idle, { spec });
  let damages = 1;
  const toPod = (data) => (data.length > 1000 && damages-- > 0 ? Buffer.from(data).fill(1, 500, 501) : data);
  await upload(pod, folderWith({ input: "x".repeat(2000) }), { toPod });
  expect([damages, readTree(pod.path("work"))]).toEqual([-1, { input: "x".repeat(2000) }]);
});

it("in a folder that lasts, a newer file stops the job by name, unless it may be overwritten", async () => {
  const desk = folderWith({ state: "old", same: "same", added: "" });
  for (const name of ["state", "same"]) utimesSync(join(desk, name), 1e9, 1e9);
  const startOnClaim = async () => {
    const pod = startPod(idle, { spec, settings: { workingDirLasts: true } });
    await pod.until("work");
    writeTree(pod.path("work"), { state: "newer", same: "same" });
    return pod;
  };
  const refusing = await startOnClaim();
  await expect(upload(refusing, desk)).rejects.toThrow();
  expect((await refusing.done).report).toMatchObject({
    reason: "StartFailed",
    message: expect.stringMatching(/cannot store the upload: .*has a newer copy of state; .*--overwrite/),
  });
  expect(readTree(refusing.path("work"))).toEqual({ state: "newer", same: "same" });

  const allowing = await startOnClaim();
  await new LocalTransfer(allowing).sendFolder(["upload", "0"], desk, { overwrite: true });
  expect(allowing.read("work/state")).toBe("old");
});

it("a new pod undoes no change in a folder that lasts", async () => {
  const claim = folderWith();
  const main = {
    args: ["sh", "-c", "cat state case.ini; echo changed | tee state >case.ini"],
    workingDir: claim,
  };
  const options = {
    spec: { ...spec, files: { "case.ini": "given\n" } },
    settings: { workingDirLasts: true },
  };
  const first = startPod(main, options);
  await upload(first, folderWith({ state: "sent\n" }));
  expect((await first.done).log).toContain("sent\ngiven\n");
  expect((await startPod(main, options).done).log).toContain("changed\nchanged\n");
});

it("a copy into a running pod merges folders, and changes nothing if a folder is in a file's way", async () => {
  const pod = startPod(idle);
  await pod.until("began");
  writeTree(pod.path("work"), { "in/kept": "", "clash/file": "" });
  const put = (tree) => new LocalTransfer(pod).sendFolder(["put", "."], folderWith(tree));
  await expect(put({ "a/new": "", clash: "" })).rejects.toThrow(/clash is a folder in/);
  expect(readdirSync(pod.path("work")).sort()).toEqual(["clash", "in"]);
  await put({ "in/new": "sent" });
  expect(readTree(pod.path("work/in"))).toEqual({ kept: "", new: "sent" });
});

it("a worker keeps a file that the work has changed on a volume below its folder, and gets the others", async () => {
  // This folder is on another file system, so no file can be moved there by a rename.
  const volume = folderWith({ state: "changed" }, "/dev/shm");
  const desk = folderWith({ "data/state": "sent", "data/sub/input": "sent", "data/link": { link: "state" } });
  utimesSync(join(desk, "data/state"), 1e9, 1e9);
  const start = await localCluster(idle, spec);
  const [lead, worker] = [start(0), start(1)];
  await worker.until("work");
  writeTree(worker.path("work"), { data: { link: volume } });
  await upload(lead, desk);
  await worker.until("began");
  expect(readTree(volume)).toEqual({ state: "changed", "sub/input": "sent", link: { link: "state" } });
});

it("a pod that has no agent is named as such at the first try", async () => {
  const transfer = new LocalTransfer({ exec: () => spawn("/bin/sh", ["/nowhere/agent"]) });
  await expect(transfer.look(".")).rejects.toThrow("an earlier version of Muster started the pod");
  expect(transfer.commands).toHaveLength(1);
});
