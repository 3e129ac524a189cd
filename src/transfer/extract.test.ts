import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readTree } from "../../test/support/desk.ts";
import { folderWith } from "../../test/support/local-transfer.ts";
import { extractInto } from "./extract.ts";
import { mergePods, planPlacement } from "./merge.ts";
import { findUpload } from "./pack.ts";

/** What a pod sends. An entry with no type is a file. */
function archive(...entries) {
  const data = { type: "data", bytes: Buffer.from("from the pod") };
  return entries.flatMap((entry) =>
    entry.type ? entry : [{ type: "file", mode: 0o644, modifiedAt: 0, ...entry }, data],
  );
}

const link = (path, target) => ({ type: "link", path, target });

it.each([
  ["a path that leads upwards", () => [{ path: "../kept" }]],
  ["an absolute path", (outer) => [{ path: join(outer, "kept") }]],
  ["a path through a link that leads out", () => [link("up", ".."), { path: "up/kept" }]],
  [
    "a path through links that only together lead out",
    () => [link("a", "."), link("b", "a/.."), { path: "b/kept" }],
  ],
  ["a file in the place of a link", () => [link("a", "."), link("b", "a/../kept"), { path: "b" }]],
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
