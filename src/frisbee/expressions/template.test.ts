import fc from "fast-check";
import { expect, it } from "vitest";
import { forAll, textOf } from "../../../test/support/properties.ts";
import { parseTemplate } from "./template.ts";

const jobs = { Pending: [], Running: ["a", "b"], Success: ["c"], Failed: [] };
const quotedText = textOf([...'a "\\|()é\n', "}}", "{{", "end", " -}}"], 4);

// Each arbitrary below gives a pair: a piece of a template, and the value or output that Go gives it.
const { value, list } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom([".NumRunningJobs", 2], [".NumFailedJobs", 0], ['(.IsSuccessful "c")', true]),
    fc.integer({ min: -9, max: 9 }).map((number) => [`${number}`, number]),
    quotedText.map((text) => [JSON.stringify(text), text]),
    quotedText.map((text) => [`\`${text}\``, text]),
    tie("value").map(([text, result]) => [`(not ${text})`, !result]),
    fc.tuple(tie("value"), tie("value")).map(([a, b]) => [`(and ${a[0]} ${b[0]})`, a[1] && b[1]]),
    fc.tuple(tie("value"), tie("value")).map(([a, b]) => [`(${b[0]} | or ${a[0]})`, a[1] || b[1]]),
  ),
  node: fc.oneof(
    { maxDepth: 3 },
    textOf([...'a -}|"\n', "end", "else", "}}"], 3).map((text) => [text, text]),
    quotedText.map((text) => [`{{/* ${text} */}}`, ""]),
    tie("value").map(([text, result]) => [`{{${text}}}`, String(result)]),
    fc
      .tuple(tie("value"), tie("list"), tie("value"), tie("list"), tie("list"))
      .map(([first, a, second, b, c]) => [
        `{{if ${first[0]}}}${a[0]}{{ else if ${second[0]} }}${b[0]}{{else}}${c[0]}{{end}}`,
        first[1] ? a[1] : second[1] ? b[1] : c[1],
      ]),
  ),
  list: fc
    .array(tie("node"), { maxLength: 3 })
    .map((nodes) => [0, 1].map((side) => nodes.map((node) => node[side]).join(""))),
}));

it("a template gives the output of the tree that it was written from", () => {
  forAll(500, list, ([source, output]) => {
    expect(parseTemplate(source)(jobs)).toBe(output);
  });
});

it("a dash trims the white space on its side of an action or a comment, and no other", () => {
  const action = fc.oneof(value, fc.constant(["/* note */", ""]));
  const space = textOf([..." \t\n"], 3);
  forAll(300, action, space, fc.boolean(), fc.boolean(), ([text, result], gap, trimsLeft, trimsRight) => {
    const source = ` a${gap}{{${trimsLeft ? "- " : ""}${text}${trimsRight ? " -" : ""}}}${gap}b `;
    expect(parseTemplate(source)(jobs)).toBe(` a${trimsLeft ? "" : gap}${result}${trimsRight ? "" : gap}b `);
  });
});
