import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pack } from "tar-stream";
import { expect, it, onTestFinished } from "vitest";
import { awkwardTree, readTree, writeTree } from "../../../../../test/support/desk.ts";
import { extractInto } from "./extract.ts";
import { mergePods, planPlacement } from "./merge.ts";
import { archiveOf, findUpload } from "./pack.ts";

function folderWith(tree) {
  const folder = mkdtempSync(join(tmpdir(), "muster-files-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return writeTree(folder, tree);
}

function archive(...headers) {
  const entries = pack();
  for (const header of headers) entries.entry(header, header.type ? "" : "from the pod");
  entries.finalize();
  return entries;
}

const link = (name, linkname) => ({ name, type: "symlink", linkname });

it("awkward names, an empty folder and a link survive being packed and unpacked", async () => {
  const [from, to] = [folderWith(awkwardTree), folderWith({})];
  expect(await extractInto(to, archiveOf(await findUpload([`${from}/.`])))).toEqual([]);
  expect(readTree(to)).toEqual(awkwardTree);
});

it.each([
  ["a path that leads upwards", () => [{ name: "../kept" }]],
  ["an absolute path", (outer) => [{ name: join(outer, "kept") }]],
  ["a path through a link that leads out", () => [link("up", ".."), { name: "up/kept" }]],
  [
    "a path through links that only together lead out",
    () => [link("a", "."), link("b", "a/.."), { name: "b/kept" }],
  ],
  ["a file in the place of a link", () => [link("a", "."), link("b", "a/../kept"), { name: "b" }]],
  ["a hard link", () => [{ name: "h", type: "link", linkname: "../kept" }, { name: "./h" }]],
])("%s changes nothing outside the folder", async (_, headersFor) => {
  const outer = folderWith({ kept: "mine", inner: {} });
  await extractInto(join(outer, "inner"), archive(...headersFor(outer))).catch(() => undefined);
  const outside = Object.entries(readTree(outer)).filter(([name]) => !name.startsWith("inner"));
  expect(outside).toEqual([["kept", "mine"]]);
});

it("what is left out is named", async () => {
  const skipped = await extractInto(
    folderWith({}),
    archive(link("key", "/etc/passwd"), { name: "pipe", type: "fifo" }),
  );
  expect(skipped).toEqual([
    expect.stringMatching(/^key, a link to \/etc\/passwd/),
    expect.stringMatching(/^pipe, /),
  ]);
});

it("two uploads with one name, and one that is missing, are refused by name", async () => {
  const folder = folderWith({ "a/in": "1", "b/in": "2" });
  await expect(findUpload([`${folder}/a/in`, `${folder}/b/in`])).rejects.toThrow(
    "would both be in in the pod",
  );
  await expect(findUpload([`${folder}/c`])).rejects.toThrow(/cannot read .*\/c: no such file/);
});

it("the pods' files are merged, and those that differ are kept apart", async () => {
  const trees = [
    { same: "x", "out/log": "0", "out/a": "a", mixed: "file" },
    { same: "x", "out/log": "1", "out/b": "b", "mixed/in": "folder" },
  ];
  const merged = folderWith({});
  const { differing } = await mergePods(
    trees.map((tree, rank) => ({ rank, folder: folderWith(tree) })),
    merged,
  );
  expect(differing.sort()).toEqual(["mixed", "out/log"]);
  expect(readTree(merged)).toEqual({
    same: "x",
    "out/a": "a",
    "out/b": "b",
    "pod-0/out/log": "0",
    "pod-1/out/log": "1",
    "pod-0/mixed": "file",
    "pod-1/mixed/in": "folder",
  });
});

it("a local file that differs is noticed, and a local link to a folder is not entered", async () => {
  const from = folderWith({ same: "x", "d/changed": "new", "d/added": "", "linked/file": "" });
  const to = folderWith({ same: "x", "d/changed": "old", linked: { link: "d" } });
  expect(await planPlacement(from, to)).toEqual({
    added: ["d/added"],
    changed: ["d/changed"],
    blocked: ["linked"],
  });
});
