import fc from "fast-check";
import { expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { awkwardText } from "../../test/support/awkward-text.ts";
import { forAll, textOf } from "../../test/support/properties.ts";
import { flux, manifest } from "../../test/support/specs.ts";
import { checkers } from "../kinds.ts";
import { parseSource } from "./documents.ts";
import { examine } from "./load.ts";

const read = (text) => parseSource({ name: "f", text });
const valuesIn = (text) => read(text).manifests.map(({ value }) => value);
const diagnosticsOf = (text) => examine(checkers, [{ name: "f", text }]).diagnostics;

it("objects are read back from JSON and from a stream of YAML", () => {
  const scalar = fc.oneof(
    awkwardText,
    fc.integer(),
    fc.constantFrom(true, "on", "010", "1:30", "2026-01-01"),
  );
  const map = (values) => fc.dictionary(awkwardText, values, { maxKeys: 3, noNullPrototype: true });
  const object = map(fc.oneof(scalar, map(scalar), fc.array(scalar, { maxLength: 3 })));
  forAll(150, fc.array(object, { maxLength: 3 }), (objects) => {
    const documents = objects.map((each) => `---\n${stringify(each, { version: "1.1", blockQuote: false })}`);
    expect(valuesIn(documents.join(""))).toEqual(objects);
    expect(valuesIn(JSON.stringify({ kind: "List", items: objects }))).toEqual(objects);
  });
});

it("aliases and merges give what the YAML library gives, also where an anchor is set again", () => {
  const name = fc.constantFrom("a", "b");
  const entry = fc.tuple(name, name, fc.nat(9), fc.nat(4)).map(([own, other, number, form]) => {
    const inner = own === "a" ? "b" : "a";
    return [
      `&${own} {k${number}: 1, j: ${number}}`,
      `*${other}`,
      `&${own} {list: [*${inner}]}`,
      `{<<: *${other}, j: own}`,
      `{j: own, <<: [*${own}, *${other}]}`,
    ][form];
  });
  forAll(200, fc.array(entry, { maxLength: 8 }), (entries) => {
    const text = `[&a {p: 1}, &b {q: 2}, ${entries.join(", ")}]`;
    expect(valuesIn(text)).toEqual([parse(text, { version: "1.1", maxAliasCount: -1 })]);
  });
});

it("a manifest that is damaged anywhere gives errors with places, and no crash", () => {
  const spec = flux({ command: "app", environment: { A: "b" }, ports: [80] }, { size: 2 });
  const whole = stringify(manifest(spec));
  const pieces = [
    ..."\n\t :-[]{}\"'#|?!\u00a0",
    "&a ",
    "*a ",
    "<<: ",
    "---\n",
    "null",
    "__proto__",
    "!!binary ",
  ];
  const outcomes = new Set();
  forAll(400, fc.nat(whole.length), fc.nat(12), textOf(pieces, 3), (start, length, insert) => {
    const diagnostics = diagnosticsOf(whole.slice(0, start) + insert + whole.slice(start + length));
    outcomes.add(diagnostics.length > 0);
    for (const { place, message } of diagnostics) {
      expect(place).toMatch(/^f:[1-9]\d*:[1-9]\d*$/);
      expect(message).not.toMatch(/undefined|Cannot read|not a function/);
    }
  });
  expect(outcomes.size).toBe(2);
});

it("a file may have as many aliases as fit its limit, and each can have a diagnostic", () => {
  const aliases = Array.from({ length: 11_000 }, (_, index) => `V${index}: *one`);
  const whole = stringify(manifest(flux({ command: "app", environment: "MAP" })));
  const text = whole.replace("MAP", `{V: &one 1, ${aliases.join(", ")}}`);
  const { objects, diagnostics } = examine(checkers, [{ name: "f", text }], { warnForKubectl: true });
  expect([objects.length, diagnostics.length]).toEqual([1, 11_001]);
});

it("an alias with no anchor is named", () => {
  expect(diagnosticsOf("command: *.txt")).toMatchObject([
    { message: "the alias *.txt has no anchor before it; if it is text, put it in quotes" },
  ]);
});
