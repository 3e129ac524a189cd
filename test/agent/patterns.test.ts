import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { callOnHost, scratchFolder } from "../support/on-host.ts";
import { textOf } from "../support/properties.ts";

const asBytes = (text) => Buffer.from(text).toString("latin1");

/** Compares the paths that `glob` finds with those that bash does, in a folder with these entries. */
async function compareWithBash(entries, patterns, hasGlobstar = false) {
  const folder = scratchFolder();
  for (const entry of entries) {
    const [name, target] = entry.split(" -> ");
    if (target) symlinkSync(target, join(folder, name));
    else if (name.endsWith("/")) mkdirSync(join(folder, name));
    else writeFileSync(join(folder, name), "");
  }
  // Bash leaves a word that is no pattern as it is, whether or not that file exists.
  const script = `shopt -s nullglob ${hasGlobstar ? "globstar" : ""}
    list() { for path; do [[ -e $path || -L $path ]] && printf '%s\\0' "$path"; done; echo; }
    for pattern; do eval "list $pattern"; done`;
  const options = { cwd: folder, encoding: "latin1", env: { PATH: process.env.PATH, LC_ALL: "C.UTF-8" } };
  const byBash = spawnSync("bash", ["-c", script, "-", ...patterns], options).stdout.split("\n");
  const byAgent = await callOnHost(
    "glob",
    patterns.map((pattern) => [asBytes(pattern), folder, hasGlobstar]),
  );
  // Where a last `**` matches its own folder, bash gives that a slash only in some cases.
  const listOf = (pattern, paths) =>
    [...new Set(paths.map((path) => (pattern.endsWith("**") ? path.replace(/\/$/, "") : path)))]
      .sort()
      .join(" ");
  const results = patterns.map((pattern, at) => ({
    pattern,
    bash: listOf(pattern, byBash[at].split("\0").slice(0, -1)),
    agent: listOf(pattern, byAgent[at]),
  }));
  expect(results.filter(({ bash, agent }) => bash !== agent).slice(0, 12)).toEqual([]);
  expect(results.filter(({ bash }) => bash).length).toBeGreaterThan(patterns.length / 10);
}

const samples = (arbitrary, numRuns) => [...new Set(fc.sample(arbitrary, { seed: 1, numRuns }))];

it("a pattern matches the names that it does in bash", async () => {
  const names = [
    ..."abcB1-]![^*?\\:é漢",
    "ab",
    "ba",
    "abc",
    "a.b",
    ".a",
    "aé",
    "éa",
    "éé",
    "[a]",
    "[a",
    "a]",
    "[]",
    "[!]",
    "a-c",
  ];
  const member = [
    ..."abc-]!^[é",
    "a-c",
    "c-a",
    "à-ü",
    "\\]",
    "\\-",
    "\\\\",
    "[:alpha:]",
    "[:digit:]",
    "[:upper:]",
    "[:punct:]",
    "[:graph:]",
    "[:none:]",
  ];
  const set = textOf(member, 3).map((members) => `[${members}]`);
  const piece = fc.oneof(fc.constantFrom(..."ab*?*?[]é", ".a", "\\*", "\\[", "\\a", "\\\\"), set);
  const pattern = fc.array(piece, { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join(""));
  // POSIX gives no meaning to a range that ends in a class.
  await compareWithBash(
    names,
    samples(pattern, 3000).filter((each) => !each.includes("-[:")),
  );
});

it.each([false, true])(
  "a pattern matches the paths that it does in bash, with globstar %s",
  async (hasGlobstar) => {
    const entries = [
      "a/",
      "a/a",
      "a/.b",
      "a/b/",
      "a/b/a",
      "a/b/c/",
      "b",
      ".c/",
      ".c/a",
      "empty/",
      "link -> a",
      "broken -> none",
    ];
    const parts = fc.array(fc.constantFrom("*", "*", "**", "a", "b", "?", ".c", ".?", "[ab]", "link", "b*"), {
      minLength: 1,
      maxLength: 3,
    });
    const pattern = fc
      .tuple(fc.constantFrom("", "./"), parts, fc.constantFrom("", "", "/"))
      .map(([start, names, end]) => start + names.join("/") + end);
    await compareWithBash(entries, samples(pattern, 600), hasGlobstar);
  },
);

it("many stars do not make a long name slow to refuse", async () => {
  expect(await callOnHost("pattern", [[`${"*a".repeat(30)}*b`, ["a".repeat(255)]]])).toEqual([[]]);
});
