import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { expect, it, onTestFinished } from "vitest";
import { awkwardTree, readTree, writeTree } from "../../../../test/support/desk.ts";
import { archiveOf } from "./archive.ts";
import { extractInto } from "./extract.ts";
import { mergePods, planPlacement } from "./merge.ts";
import { findUpload } from "./pack.ts";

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

it("GNU tar unpacks awkward names, an empty folder and a link as they were packed", async () => {
  const [from, to] = [folderWith(awkwardTree), folderWith({})];
  execFileSync("tar", ["-x", "-C", to], { input: await buffer(archiveOf(await findUpload([`${from}/.`]))) });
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

it("no link is made through another, where it would be outside the folder", async () => {
  const outer = folderWith({ merged: {}, pod: {} });
  const links = [
    { name: "a", target: "." },
    { name: "a/b", target: "." },
    { name: "a/b/c", target: "." },
  ];
  const merging = mergePods([{ rank: 0, folder: join(outer, "pod"), links }], join(outer, "merged"));
  await expect(merging).rejects.toThrow("EEXIST");
  expect(readdirSync(outer)).toEqual(["merged", "pod"]);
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
    trees.map((tree, rank) => ({
      rank,
      folder: folderWith(tree),
      links: [
        { name: "last", target: "out/log" },
        { name: "best", target: "same" },
      ],
    })),
    merged,
  );
  expect(differing.sort()).toEqual(["last", "mixed", "out/log"]);
  expect(readTree(merged)).toEqual({
    same: "x",
    "out/a": "a",
    "out/b": "b",
    "pod-0/out/log": "0",
    "pod-1/out/log": "1",
    best: { link: "same" },
    "pod-0/last": { link: "out/log" },
    "pod-1/last": { link: "out/log" },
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
