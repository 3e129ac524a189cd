import { chmodSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { awkwardTree, readTree, writeTree } from "../support/desk.ts";
import { folderWith } from "../support/local-transfer.ts";
import { LocalWorkspace } from "../support/local-workspace.ts";

const objectCount = ({ folder }) =>
  readdirSync(join(folder, "objects"), { recursive: true }).filter((name) => name.includes("/")).length;

it("a job starts with the upload as it was, and stores back what it made, changed or removed", async () => {
  const workspace = await LocalWorkspace.start();
  const large = "0123456789".repeat(100_000);
  const desk = folderWith({ ...awkwardTree, large, "run.sh": "", old: "1", "gone/a": "1" });
  chmodSync(join(desk, "run.sh"), 0o755);
  utimesSync(join(desk, "large"), 1000, 1000);
  await workspace.upload(desk);
  const line =
    "test -x run.sh && stat -c %Y large >time; echo 2 >old; rm -r gone; mkdir -p new/empty; mv large new/; ln -s ../old new/link";
  expect((await workspace.run(line)).code).toBe(0);
  expect(await workspace.files()).toEqual({
    ...awkwardTree,
    ...{
      "run.sh": "",
      old: "2\n",
      time: "1000\n",
      "new/empty": {},
      "new/large": large,
      "new/link": { link: "../old" },
    },
  });
});

it("a second upload sends only what differs, and takes away what was deleted but not what is ignored", async () => {
  const workspace = await LocalWorkspace.start();
  const desk = folderWith({
    data: "d".repeat(2 ** 20),
    mesh: "m".repeat(2 ** 20),
    edited: "1",
    deleted: "1",
    ".git/HEAD": "ref",
  });
  await workspace.upload(desk);
  await workspace.run("echo made >result");
  rmSync(join(desk, "deleted"));
  writeTree(desk, { edited: "2", copy: "d".repeat(2 ** 20), ".musterignore": "mesh\n" });
  workspace.sent = 0;
  await workspace.upload(desk, "d");
  expect(workspace.sent).toBeLessThan(5000);
  expect(Object.keys(await workspace.files())).toEqual([
    ".musterignore",
    "copy",
    "data",
    "edited",
    "mesh",
    "result",
  ]);
  expect((await workspace.run("cat edited; ls", { name: "d" })).log).toBe(
    "2copy\ndata\nedited\nmesh\nresult\n",
  );
});

it("a job that was queued keeps its own upload, although a later one has replaced it", async () => {
  const workspace = await LocalWorkspace.start();
  const desk = folderWith({ input: "first\n" });
  await workspace.upload(desk, "early");
  await workspace.upload(writeTree(desk, { input: "second\n", added: "" }), "late");
  expect((await workspace.run("cat input; ls", { name: "early" })).log).toBe("first\ninput\n");
  expect(await workspace.files()).toEqual({ input: "second\n", added: "" });
});

it("an upload replaces a job's newer file only if it is told to", async () => {
  const workspace = await LocalWorkspace.start();
  const desk = folderWith({ state: "0" });
  await workspace.upload(desk);
  await workspace.run("sleep 0.05; echo 1 >state");
  await expect(workspace.upload(desk, "d")).rejects.toThrow("has a newer copy of state");
  expect(await workspace.files()).toEqual({ state: "1\n" });
  await workspace.upload(desk, "d", { overwrite: true });
  expect(await workspace.files()).toEqual({ state: "0" });
});

it("where pods or jobs write different content to one path, each keeps its own, and the log names the clash", async () => {
  const workspace = await LocalWorkspace.start();
  const slow = (
    await workspace.job("touch ../began; until [ -e ../go ]; do sleep 0.02; done; echo slow >best", {
      name: "slow",
    })
  )();
  await slow.until("began");
  const quick = await workspace.run("echo quick >best; echo $MUSTER_TASK >own", { size: 2 });
  expect(quick.log).toContain("the pods have different copies of own");
  writeFileSync(slow.path("go"), "");
  expect((await slow.done).log).toContain(
    "best changed in the workspace while a job ran, so that job's copy is in slow/",
  );
  expect(await workspace.files()).toEqual({
    best: "quick\n",
    "slow/best": "slow\n",
    "pod-0/own": "0\n",
    "pod-1/own": "1\n",
  });
});

it("points start alike, get a folder each where they differ, and pass their files to the next step", async () => {
  const workspace = await LocalWorkspace.start({ isLasting: false });
  await workspace.upload(folderWith({ input: "x" }), "s");
  const step = (name, fields, line) =>
    workspace.run(line, {
      name,
      download: ["out"],
      workspace: { keepsAll: true },
      job: { run: { id: "s", name: "s" }, ...fields },
    });
  for (const index of [0, 1]) {
    const { log } = await step(
      `p${index}`,
      { step: "run", index, label: `I=${index}` },
      `ls; mkdir out; echo ${index} | tee out/r >out/r${index}; echo same >out/same`,
    );
    expect(log).toBe("input\n");
  }
  const after = [{ step: "run", successes: 2 }];
  await step("sum", { step: "sum", after }, "cat I=*/out/r out/r? >out/same");
  expect(await workspace.fetch(["out"], { run: "s", jobs: ["p0", "p1", "sum"] })).toEqual({
    outcome: "whole",
    files: {
      "I=0/out/r": "0\n",
      "I=1/out/r": "1\n",
      "out/r0": "0\n",
      "out/r1": "1\n",
      "out/same": "0\n1\n0\n1\n",
    },
  });
  const { report } = await step("other", { step: "other", after: [{ step: "run", successes: 3 }] }, "true");
  expect(report).toMatchObject({
    reason: "StartFailed",
    message: expect.stringContaining("no longer has the files of the step run"),
  });
});

it("a temporary workspace takes only the results, unless a pattern matches nothing", async () => {
  const workspace = await LocalWorkspace.start({ isLasting: false });
  await workspace.upload(folderWith({ "out/old": "uploaded", latest: { link: "out" } }));
  const line = "echo 9 >step-9; ln -s step-9 best; echo new >out/new; echo big >scratch";
  const download = ["best", "out", "latest"];
  expect((await workspace.run(line, { download })).report.results).toBe("stored");
  expect(await workspace.fetch(download)).toEqual({
    outcome: "whole",
    files: { best: "9\n", "out/new": "new\n", "latest/new": "new\n" },
  });
  expect((await workspace.fetch(download, { picked: ["scratch"] })).outcome).toBe("partial");

  await workspace.run("echo saved >a.restart", { name: "typo", download: ["restart.*"] });
  expect(await workspace.fetch(["restart.*"], { run: "typo" })).toEqual({ outcome: "partial", files: {} });
  expect((await workspace.fetch([], { run: "typo", picked: ["**/*.restart"] })).files).toEqual({
    "a.restart": "saved\n",
  });
});

it("a later download replaces what an earlier one delivered, but never a file that the user has edited", async () => {
  const workspace = await LocalWorkspace.start({ isLasting: false });
  const to = folderWith();
  const again = async (number, text) => {
    await workspace.run(`ls >seen; echo ${text} >r; exit 1`, {
      download: ["r", "seen"],
      job: { uid: `c${number}` },
    });
    return (await workspace.fetch(["r", "seen"], { to })).files;
  };
  await again(1, "first");
  expect(await again(2, "second")).toEqual({ r: "second\n", seen: "seen\n" });
  writeTree(to, { r: "edited" });
  expect(await again(3, "third")).toEqual({
    r: "edited",
    seen: "seen\n",
    "c/r": "third\n",
    "c/seen": "seen\n",
  });
});

it("the pod stays while a job is announced, and then goes and takes unused content with it", async () => {
  const workspace = await LocalWorkspace.start({
    canSkip: true,
    settings: { idleSeconds: 60 },
    files: { "hold.c": "" },
  });
  const desk = folderWith({ input: "1" });
  await workspace.upload(desk, "deleted");
  await workspace.upload(writeTree(desk, { input: "2" }));
  await workspace.call((calls) => calls.call("prune", { keep: ["c"], seconds: 0 }));
  workspace.server.skip(100_000);
  await expect.poll(() => objectCount(workspace)).toBe(1);
  expect((await workspace.run("cat input")).log).toBe("2");
  await expect.poll(() => (workspace.server.skip(100_000), workspace.server.child.exitCode)).toBe(0);
});

it("a stranger without the key gets nothing", async () => {
  const workspace = await LocalWorkspace.start();
  await workspace.upload(folderWith({ secret: "1" }));
  const pod = (await workspace.job("true", { canSkip: true, files: { "workspace-key": "a guess" } }))();
  await expect.poll(() => (pod.skip(2_000_000), pod.child.exitCode), { timeout: 10_000 }).toBe(1);
  expect([(await pod.done).report.message, readTree(pod.path("work"))]).toEqual([
    expect.stringContaining("cannot be reached"),
    {},
  ]);
});

it("a workspace in the first format opens whole, and one in a later format is left alone", async () => {
  const stored = readTree("test/stored/workspace-1");
  const workspace = await LocalWorkspace.start({ folder: folderWith(stored) });
  expect(await workspace.files()).toEqual({ input: "1\n", "out/r": "2\n", latest: { link: "out" } });
  expect(await workspace.fetch(["out"])).toEqual({ outcome: "whole", files: { "out/r": "2\n" } });

  const later = await LocalWorkspace.start({ folder: folderWith({ format: "2\n", "incoming/kept": "" }) });
  expect(await later.server.done).toMatchObject({
    code: 1,
    log: expect.stringContaining("a newer version of Muster"),
  });
  expect(statSync(join(later.folder, "incoming/kept")).isFile()).toBe(true);
});

it.each([
  ["succeeded", "true", false],
  ["failed", "false", true],
])(
  "after work that %s, a mistaken pattern decides whether the results count as taken",
  async (_, end, isTaken) => {
    const workspace = await LocalWorkspace.start({ isLasting: false });
    await workspace.run(`touch log final.txt; ${end}`, { download: ["log", "fina.txt"] });
    await workspace.fetch(["log", "fina.txt"]);
    expect(workspace.isTaken).toBe(isTaken);
    await workspace.fetch(["log", "fina.txt"], { picked: ["final.txt"] });
    expect(workspace.isTaken).toBe(true);
  },
);

it("a job that has made no file, and was asked for none, lacks nothing", async () => {
  const workspace = await LocalWorkspace.start();
  await workspace.run("true");
  expect(await workspace.fetch([])).toEqual({ outcome: "whole", files: {} });
});

it("an earlier download's file follows its point into a folder, so that it is not there twice", async () => {
  const workspace = await LocalWorkspace.start({ isLasting: false });
  const [to, run] = [folderWith(), { id: "s", name: "s" }];
  const point = (index) =>
    workspace.run(`echo ${index} >r`, {
      name: `p${index}`,
      download: ["r"],
      job: { run, index, label: `I=${index}` },
    });
  await point(1);
  expect((await workspace.fetch(["r"], { run: "s", jobs: ["p1"], to })).files).toEqual({ r: "1\n" });
  await point(2);
  const { files } = await workspace.fetch(["r"], { run: "s", jobs: ["p1", "p2"], to });
  expect(files).toEqual({ "I=1/r": "1\n", "I=2/r": "2\n" });
});
