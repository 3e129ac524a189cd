import { describe, expect, it } from "vitest";
import { combine, mergeParts } from "./merge.ts";
import { publish } from "./publish.ts";

/** In these trees a text is a file's content, `-> x` is a link, `/` is a folder, and null is a removal. */
function entryOf(text) {
  if (text === null) return { kind: "removed" };
  if (text === "/") return { kind: "folder", mode: 0o755 };
  return text.startsWith("-> ") ? { kind: "link", target: text.slice(3) } : { kind: "file", digest: text };
}

const listOf = (files) => Object.entries(files).map(([path, text]) => [path, entryOf(text)]);
const textOf = ({ kind, digest, target }) =>
  ({ file: digest, link: `-> ${target}`, folder: "/", removed: null })[kind];
const filesOf = (tree) => Object.fromEntries([...tree].map(([path, entry]) => [path, textOf(entry)]));

describe("two writers", () => {
  it.each([
    ["keep one copy of what is the same", { x: "1", y: "2" }, { x: "1" }, { x: "1", y: "2" }],
    [
      "each get a folder for what differs",
      { x: "1", y: "2" },
      { x: "3" },
      { "a/x": "1", "b/x": "3", y: "2" },
    ],
    ["keep a file that only one has removed", { x: null }, { x: "1" }, { x: "1" }],
    [
      "part a file from a folder",
      { x: "1" },
      { x: "/", "x/y": "2" },
      { "a/x": "1", "b/x": "/", "b/x/y": "2" },
    ],
    [
      "take a link along with its file",
      { x: "1", l: "-> x" },
      { x: "2", l: "-> x" },
      { "a/x": "1", "a/l": "-> x", "b/x": "2", "b/l": "-> x" },
    ],
    [
      "keep a link pointing to a file that stays",
      { x: "1", l: "-> x" },
      { l: "2" },
      { x: "1", "a/l": "-> ../x", "b/l": "2" },
    ],
    [
      "hide no path with a folder",
      { x: "1", a: "0" },
      { x: "2" },
      { a: "0", "from-a/x": "1", "from-b/x": "2" },
    ],
  ])("%s", (_, a, b, expected) => {
    const writers = Object.entries({ a, b }).map(([folder, files]) => ({
      folder,
      tree: new Map(listOf(files)),
    }));
    expect(filesOf(combine(writers, "pods").tree)).toEqual(expected);
  });
});

it("a step replaces the files of those before it, but not of one that ran beside it", () => {
  const part = (step, after, files) => ({
    job: { step, index: 0, label: step, after: after.map((each) => ({ step: each })) },
    layers: [{ rank: 0, tree: listOf(files) }],
  });
  const { tree, clashes } = mergeParts([
    part("first", [], { x: "1", y: "1" }),
    part("left", ["first"], { x: "2", y: "2" }),
    part("right", ["first"], { y: "3" }),
  ]);
  expect(filesOf(tree)).toEqual({ x: "2", "left/y": "2", "right/y": "3" });
  expect(clashes).toEqual([{ among: "steps", paths: ["y"], folder: "left" }]);
});

describe("a run that is published", () => {
  const base = listOf({ x: "0" });
  const after = (head, changes, earlier) =>
    publish({ head, base, earlier, name: "job", merged: { tree: new Map(listOf(changes)), clashes: [] } });

  it.each([
    ["replaces what it started with", { x: "0" }, { x: "1" }, { x: "1" }],
    ["removes what it started with", { x: "0" }, { x: null }, {}],
    ["replaces nothing that another has written since", { x: "2" }, { x: "1" }, { x: "2", "job/x": "1" }],
    ["removes nothing that another has written since", { x: "2" }, { x: null }, { x: "2" }],
    [
      "hides no folder of another's",
      { d: "/", "d/y": "2" },
      { d: "1" },
      { d: "/", "d/y": "2", "job/d": "1" },
    ],
  ])("%s", (_, head, changes, expected) => {
    expect(filesOf(after(listOf(head), changes).head)).toEqual(expected);
  });

  it("replaces its own earlier checkpoint, and takes back one that it has since removed", () => {
    const first = after(base, { x: "1", old: "1" });
    const second = after(first.head, { x: "2" }, first.published);
    expect([filesOf(second.head), second.published.clashes]).toEqual([{ x: "2" }, []]);
  });
});
