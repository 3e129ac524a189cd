import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { invalidSpecs } from "../../test/support/invalid-specs.ts";
import { manifest } from "../../test/support/specs.ts";
import { checkers } from "../kinds.ts";
import { examine } from "./load.ts";
import { readSources } from "./sources.ts";

const head = "apiVersion: flux-framework.org/v1alpha2\nkind: MiniCluster\nmetadata:\n  name: c\n";
const clean = `${head}spec:\n  size: 2\n  containers:\n    - image: app\n      command: echo é\n`;
const read = (text) => examine(checkers, [{ name: "f.yaml", text }]);
const diagnosticsOf = (text) =>
  read(text).diagnostics.map(({ place, severity, message }) => `${place}: ${severity}: ${message}`);

describe("an impossible spec is refused, naming the field", () => {
  it.each(invalidSpecs)("$title", ({ spec, field, name }) => {
    const { objects, diagnostics } = read(JSON.stringify(manifest(spec, name)));
    expect(objects).toEqual([]);
    expect(diagnostics.find(({ severity }) => severity === "error").message.split(": ")[0]).toContain(field);
  });
});

describe("an error has a file, a line, a field and a cause", () => {
  it.each([
    [clean.replace("size", "sise"), "f.yaml:6:3: error: spec.sise: unknown field; did you mean size?"],
    [
      `${clean}      env: {}\n`,
      "f.yaml:10:7: error: spec.containers[0].env: unknown field; did you mean environment?",
    ],
    [
      `${clean}      preCommand: x\n`,
      "f.yaml:10:7: error: spec.containers[0].preCommand: unknown field; use commands.pre",
    ],
    [clean.replace("2\n  c", "two\n  c"), 'f.yaml:6:3: error: spec.size: must be a whole number, not "two"'],
    [
      `${clean}  runtime: pbs\n`,
      'f.yaml:10:3: error: spec.runtime: must be flux, mpich, openmpi, torch, plain or slurm, not "pbs"',
    ],
    [`${head}spec: {}\n`, "f.yaml:5:1: error: spec.containers: is required"],
    [
      clean.replace("alpha2", "alpha1"),
      expect.stringMatching(/^f.yaml:1:1: error: apiVersion: is an earlier version; .muster convert/),
    ],
    [
      clean.replace("MiniCluster", "Minicluster"),
      'f.yaml:2:1: error: kind: must be MiniCluster, not "Minicluster"',
    ],
    [`${clean}  size: 3\n`, "f.yaml:10:3: error: size: is set twice, to different values"],
    [
      `${clean}---\n${clean.replace("name: c", "name: d")}  maxSize: 1\n`,
      "f.yaml:20:3: error: spec.maxSize: maxSize must be at least size",
    ],
    [
      `${clean}      commands: {pre: ! grep x y}\n`,
      "f.yaml:10:25: error: ! is read as a YAML tag; put the value in quotes",
    ],
    [`${clean}---\n${clean}`, "f.yaml:14:3: error: metadata.name: the MiniCluster c is given twice"],
    [
      clean.replace("name: c", "name: c\n  namespace: Bad"),
      "f.yaml:5:3: error: metadata.namespace: must be lower-case letters, digits and dashes",
    ],
    ["just words\n", "f.yaml:1:1: error: is not a Kubernetes object"],
    [`${clean}\tbad: 1\n`, expect.stringMatching(/^f.yaml:10:1: error: is not valid YAML: Tabs/)],
  ])("%#", (text, line) => expect(diagnosticsOf(text)).toEqual([line]));
});

describe("a variant reads as the clean form does", () => {
  const folder = mkdtempSync(join(tmpdir(), "muster-test-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const stored = {
    ...parse(clean),
    status: { phase: "Running" },
    metadata: { name: "c", uid: "u", resourceVersion: "1", creationTimestamp: null },
  };
  it.each([
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["a byte order mark", `\uFEFF${clean}`],
    ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
    ["separators and comments", `---\n# none\n---\n${clean}---\n`],
    ["JSON", JSON.stringify(parse(clean), null, "\t")],
    ["a List of what kubectl prints", JSON.stringify({ apiVersion: "v1", kind: "List", items: [stored] })],
    ["a merge key", clean.replace("- image: app", "- <<: &base {image: app}")],
    ["an empty block", `${clean}  flux:\n`],
  ])("%s", async (name, bytes) => {
    writeFileSync(join(folder, name), bytes);
    const { objects, diagnostics } = examine(checkers, await readSources([join(folder, name)]));
    expect([diagnostics, objects.map(({ object }) => object)]).toEqual([[], [parse(clean)]]);
  });

  it("but bytes that are no text are refused, with their line", async () => {
    writeFileSync(join(folder, "latin"), Buffer.from(clean, "latin1"));
    await expect(readSources([join(folder, "latin")])).rejects.toThrow(/latin:9: is not UTF-8 text/);
  });
});

it("a number or boolean where text belongs stays as it was written", () => {
  const { objects } = read(
    `${clean}      environment: {N: 4, V: 1.10, on: yes, M: 0644, T: 12:30, D: 2026-01-01}\n      resources: {limits: {cpu: 0.5, memory: 4}}\n`,
  );
  expect(objects[0].object.spec.containers[0]).toMatchObject({
    environment: { N: "4", V: "1.10", on: "yes", M: "0644", T: "12:30", D: "2026-01-01" },
    resources: { limits: { cpu: "0.5", memory: 4 } },
  });
});

it("an alias bomb and deep nesting are refused", () => {
  const levels = Array.from(
    { length: 30 },
    (_, level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}, *a${level}]`,
  );
  expect(diagnosticsOf(["a0: &a0 [x]", ...levels].join("\n"))).toEqual([
    expect.stringContaining("alias count"),
  ]);
  for (const [open, close] of [
    ["[", "]"],
    ["{a: ", "}"],
  ]) {
    for (const depth of [200, 50_000])
      expect(diagnosticsOf(`a: ${open.repeat(depth)}${close.repeat(depth)}`)).toEqual([
        expect.stringContaining("nested more than 100 deep"),
      ]);
  }
  expect(diagnosticsOf("a: &a [*a]")).toEqual([expect.stringContaining("nested more than 100 deep")]);
});

it.each([
  ["lists", "[]", (alias) => `[${Array(9).fill(alias)}]`],
  ["maps, through merge keys", "{}", (alias) => `{<<: [${Array(9).fill(alias)}]}`],
  ["long texts", "x".repeat(900), (alias) => `[${Array(9).fill(alias)}]`],
])("aliases that multiply %s are refused, although they may be empty", (_, seed, repeat) => {
  const levels = Array.from(
    { length: 12 },
    (_, level) => `a${level + 1}: &a${level + 1} ${repeat(`*a${level} `)}`,
  );
  expect(diagnosticsOf([`a0: &a0 ${seed}`, ...levels].join("\n"))).toEqual([
    "f.yaml:1:1: error: has an excessive alias count: its aliases add more than 16 MiB",
  ]);
});

describe("quotes that kubectl would refuse", () => {
  const text = `${clean.replace("size: 2", 'size: "2"\n  cleanup: "true"')}      environment: {N: 4}\n`;

  it("are corrected without a word for run", () => {
    const { objects, diagnostics } = read(text);
    expect([diagnostics, objects[0].object.spec]).toMatchObject([[], { size: 2, cleanup: true }]);
  });

  it("are each named for validate", () => {
    const { diagnostics } = examine(checkers, [{ name: "f.yaml", text }], { warnForKubectl: true });
    expect(
      diagnostics.map(({ place, severity, message }) => `${place} ${severity} ${message.split(",")[0]}`),
    ).toEqual([
      "f.yaml:6:3 warning spec.size: must have no quotes for kubectl",
      "f.yaml:7:3 warning spec.cleanup: must have no quotes for kubectl",
      "f.yaml:11:21 warning spec.containers[0].environment.N: needs quotes for kubectl",
    ]);
  });

  it.each(['"010"', '"2.5"', '""'])("are not guessed at in %s", (size) =>
    expect(diagnosticsOf(clean.replace("size: 2", `size: ${size}`))).toEqual([
      expect.stringContaining("must be a whole number"),
    ]),
  );
});

describe("a no-break space", () => {
  it.each([
    ["the indentation", clean.replace(/^ +/gm, (spaces) => "\u00a0".repeat(spaces.length)), "4:1"],
    [
      "one line's indentation, after a comment with one",
      `# a\u00a0b\n${clean.replace("  size", " \u00a0size")}`,
      "7:2",
    ],
    ["every space", clean.replaceAll(" ", "\u00a0"), "1:12"],
  ])("is named where it stands for %s", (_, text, place) =>
    expect(diagnosticsOf(text)).toEqual([
      expect.stringContaining(`f.yaml:${place}: error: has a no-break space (U+00A0)`),
    ]),
  );

  it("is kept in a value, and is not blamed for another error", () => {
    const text = clean.replace("echo é", "echo\u00a0é");
    expect(read(text).objects[0].object.spec.containers[0].command).toBe("echo\u00a0é");
    expect(diagnosticsOf(text.replace("size", "sise"))).toEqual([
      expect.stringContaining("did you mean size?"),
    ]);
  });
});
