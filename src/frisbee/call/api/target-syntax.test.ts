import fc from "fast-check";
import { expect, it } from "vitest";
import { forAll, textOf, unlessRefused } from "../../../../test/support/properties.ts";
import { ExpressionError } from "../../../schema/expression.ts";
import { parseEntry, selectorText } from "./target-syntax.ts";

it("an entry of services is refused, or can be written back from what was read", () => {
  const forms = new Set();
  const ends = [fc.constantFrom("", ".cluster.", ".service."), fc.constantFrom("", ".one", ".all", ".any")];
  forAll(1000, textOf([..."aa0-.A \n"], 3), ...ends, (name, start, end) => {
    const entry = unlessRefused(ExpressionError, () => parseEntry(start + name + end));
    forms.add(entry && (entry.mode ?? "name"));
    if (entry) expect(entry.name ?? `.cluster.${entry.cluster}.${entry.mode}`).toBe(start + name + end);
  });
  expect(forms).toEqual(new Set(["name", "one", "all", undefined]));
});

/** Reads a selector's text by the grammar in Kubernetes' documentation. */
function expressionsIn(text) {
  return text.split(/,(?![^(]*\))/).map((term) => {
    const [, not, key, operator, values] = /^(!?)([-\w./]+)(?: (in|notin) \(([^()]*)\))?$/.exec(term);
    if (!operator) return { key, operator: not ? "DoesNotExist" : "Exists", values: [] };
    return { key, operator: operator === "in" ? "In" : "NotIn", values: values.split(",") };
  });
}

it("a selector is refused, or its text has the same requirements, whatever its keys hold", () => {
  const expression = fc.record({
    key: fc.oneof(fc.constantFrom("app", "example.org/role"), textOf([..."aB/.-,=! ()\n"], 4)),
    operator: fc.constantFrom("In", "NotIn", "Exists", "DoesNotExist"),
    values: fc.array(fc.constantFrom("a", "b-c"), { maxLength: 2 }),
  });
  let taken = 0;
  forAll(2000, fc.array(expression, { minLength: 1, maxLength: 2 }), (matchExpressions) => {
    const text = unlessRefused(ExpressionError, () => selectorText({ matchExpressions }));
    if (text === undefined) return;
    taken++;
    expect(expressionsIn(text)).toEqual(matchExpressions);
  });
  expect(taken).toBeGreaterThan(100);
});
