import { chmodSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readTree, writeTree } from "../support/desk.ts";
import { folderWith } from "../support/local-transfer.ts";
import { LocalWorkspace } from "../support/local-workspace.ts";

const source = (name, counts) => ({ id: name, run: name, name, jobs: 1, successes: 0, ...counts });

/** A user's folder, and the workspace that the jobs from it share. */
async function folderOf(files) {
  const [workspace, desk] = [await LocalWorkspace.start({ isLasting: false }), folderWith(files)];
  const optionsOf = (name, after, job) => ({
    name,
    download: ["."],
    workspace: { keepsAll: true },
    job: { sources: after.map((each) => (each.id ? each : source(each))), hasUpload: true, ...job },
  });
  const submit = async (...names) => {
    for (const name of names) await workspace.give(desk, name);
  };
  const run = (name, line, after = [], job = {}) => workspace.run(line, optionsOf(name, after, job));
  const fetch = (run, options) => workspace.fetch(["."], { run, to: desk, isShared: true, ...options });
  return { workspace, desk, optionsOf, submit, run, fetch };
}

const show = "grep -r . | sort";

it("a job starts with its own upload and with what its predecessors did, and with nothing of any other job", async () => {
  const { workspace, desk, submit, run } = await folderOf({
    big: "b".repeat(2 ** 20),
    log: "0\n",
    old: "0\n",
  });
  await submit("a");
  workspace.sent = 0;
  await submit("other", "b");
  writeTree(desk, { late: "0\n" });
  await submit("c");
  expect(workspace.sent).toBeLessThan(10_000);
  await run("other", "echo other | tee log >stray");
  await run("a", "echo a >>log; mkdir out; echo a >out/mesh; rm old big; exit 1");
  expect((await run("b", `${show}; echo b >>log`, ["a"])).log).toBe("log:0\nlog:a\nout/mesh:a\n");
  const unseen = [source("b", { jobs: 0 }), source("never-began", { jobs: 0 })];
  expect((await run("c", show, unseen)).log).toBe("late:0\nlog:0\nlog:a\nlog:b\nout/mesh:a\n");
});

it("of several predecessors the later version wins, and versions that were made side by side get a folder each", async () => {
  const { submit, run } = await folderOf({ sum: "0\n" });
  await submit("a", "left", "right", "end");
  await run("a", "echo a >state");
  await run("left", "echo left | tee state >sum", ["a"]);
  await run("right", "echo right | tee own >sum", ["a"]);
  const [warning, ...lines] = (await run("end", show, ["right", "left"])).log.trim().split("\n");
  expect(warning).toContain("the predecessors have different copies of sum");
  expect(lines).toEqual(["left/sum:left", "own:right", "right/sum:right", "state:left"]);
});

it("a file to which the points of a sweep have each added is not passed on as it was before", async () => {
  const { submit, run } = await folderOf({ sum: "0\n" });
  await submit("sweep", "next", "last");
  for (const index of [0, 1])
    await run(`p${index}`, `echo ${index} >>sum`, [], { run: { id: "sweep", name: "sweep" }, index });
  const { log } = await run("next", "ls sum */sum 2>/dev/null; :", [
    source("sweep", { jobs: 2, successes: 2 }),
  ]);
  expect(log).toMatch(/^muster: warning: the points have different copies of sum.*\n\S+\/sum\n\S+\/sum\n$/);
  expect((await run("last", "[ -e sum ] || echo absent", ["next"])).log).toBe("absent\n");
});

it("what the user has edited after a fetch wins, also further down the chain", async () => {
  const { desk, submit, run, fetch } = await folderOf({ given: "0\n" });
  await submit("a");
  await run("a", "echo a | tee given edited >kept; echo true >tool; mkdir out; echo a >out/r");
  await fetch("a");
  rmSync(join(desk, "out"), { recursive: true });
  writeTree(desk, { given: "user\n", edited: "user\n", out: "user\n" });
  chmodSync(join(desk, "tool"), 0o755);
  await submit("b", "c");
  await run("b", "echo b >>kept", ["a"]);
  expect((await run("c", `./tool && ${show}`, ["a", "b"])).log).toBe(
    "edited:user\ngiven:user\nkept:a\nkept:b\nout:user\ntool:true\n",
  );
});

it("files pass from all the points of a sweep, or from one, and to every step of a Scenario", async () => {
  const { submit, run } = await folderOf({});
  await submit("sweep", "next", "one");
  const within = (id, job) => ({ run: { id, name: id }, ...job });
  for (const index of [0, 1])
    await run(`p${index}`, `echo ${index} >r${index}`, [], within("sweep", { index }));
  await run("first", "cat r0 r1 >sum", [source("sweep", { jobs: 2, successes: 2 })], within("next"));
  const second = within("next", { step: "second", after: [{ step: "job", successes: 1 }] });
  expect((await run("second", show, [], second)).log).toBe("r0:0\nr1:1\nsum:0\nsum:1\n");
  expect((await run("one", show, [source("p1", { run: "sweep" })])).log).toBe("r1:1\n");
});

it("a deleted predecessor's files stay for as long as a successor needs them, and no longer", async () => {
  const { workspace, submit, run } = await folderOf({});
  const prune = (keep) =>
    workspace.call(async (calls) => {
      await calls.call("prune", { keep, seconds: 0, awaited: [["b", source("a")]] });
      // A request for more room than there is has the workspace collect its garbage.
      await calls.call("missing", [["0".repeat(64), 2 ** 52]]).catch(() => undefined);
    });
  const stored = (folder) => readdirSync(join(workspace.folder, folder), { recursive: folder === "objects" });
  await submit("a", "b", "c");
  await run("a", "echo a >mesh");
  await prune(["b", "c"]);
  expect((await run("b", show, ["a"])).log).toBe("mesh:a\n");
  await prune(["b", "c"]);
  expect(stored("runs")).toEqual(["b", "c"]);
  expect((await run("c", show, ["b"])).log).toBe("mesh:a\n");
  await prune([]);
  expect(stored("objects").filter((name) => name.includes("/"))).toEqual([]);
});

it("a job does not start without a predecessor's files, and is told if a pod's last ones are missing", async () => {
  const { workspace, optionsOf, submit, run } = await folderOf({});
  await submit("killed", "b", "c", "d");
  const pod = (await workspace.job("touch ../began; sleep 60", optionsOf("killed", [])))();
  await pod.until("began");
  pod.kill();
  expect((await run("b", "true", ["killed"])).log).toContain(
    "a pod of killed ended before its last files were stored",
  );
  for (const [name, lost] of Object.entries({ c: source("gone"), d: source("b", { jobs: 2 }) }))
    expect((await run(name, "true", [lost])).report).toMatchObject({
      reason: "StartFailed",
      message: expect.stringContaining(`no longer has the files of ${lost.name}`),
    });
});

it("a chain gives the same folder in whichever order it is fetched", async () => {
  const files = { csv: "0\n", flag: "idle\n" };
  const { workspace, submit, run, fetch } = await folderOf(files);
  await submit("a", "b", "c");
  await run("a", "echo a | tee -a csv restart >a.out; echo busy >flag");
  await run("b", "echo b | tee -a csv >restart; echo idle >flag", ["a"]);
  await run("c", "echo c | tee -a csv >c.out", ["b"]);
  const whole = { csv: "0\na\nb\nc\n", flag: "idle\n", restart: "b\n", "a.out": "a\n", "c.out": "c\n" };
  for (const order of ["abc", "acb", "bac", "bca", "cab", "cba", "c"]) {
    rmSync(join(workspace.folder, "fetched"), { force: true });
    for (const name of "abc") rmSync(join(workspace.folder, "runs", name, "delivered"), { force: true });
    const to = folderWith(files);
    for (const name of order) expect((await fetch(name, { to })).outcome).toBe("whole");
    expect(readTree(to), order).toEqual(whole);
  }
});

it("a result that meets the user's edit, or an unrelated job's, goes to a folder, and the others go to their places", async () => {
  const { desk, submit, run, fetch } = await folderOf({ csv: "0\n", notes: "0\n" });
  await submit("a", "b", "idle");
  await run("a", "echo a | tee -a csv notes >a.out");
  await run("b", "echo b | tee -a csv >b.out");
  await run("idle", "true");
  writeTree(desk, { notes: "user\n" });
  for (const name of ["a", "b", "a", "b", "idle"]) expect((await fetch(name)).outcome).toBe("whole");
  expect(readTree(desk)).toEqual({
    ...{ csv: "0\na\n", notes: "user\n", "a.out": "a\n", "b.out": "b\n" },
    ...{ "a/notes": "0\na\n", "b/csv": "0\nb\n" },
  });
  expect((await fetch("b", { overwrite: true })).files.csv).toBe("0\nb\n");
});
