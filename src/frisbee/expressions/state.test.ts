import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ExpressionError } from "../../schema/expression.ts";
import { evaluateFormula } from "./govaluate.ts";
import { compileState } from "./state.ts";

const jobs = { Pending: [], Running: ["c-3", "c-4"], Success: ["c-1", "c-10", "c-2"], Failed: ["c-5"] };
const seeded = { seed: 20_240_301, numRuns: 2000 };

it.each([
  ["{{.NumSuccessfulJobs}} >= 3", true],
  ["{{.NumRunningJobs}} == 2 && {{ .NumPendingJobs }} == 0 && {{.NumFailedJobs}} != 0", true],
  ['{{.IsRunning "c-3" "c-4"}}', true],
  ['{{.IsRunning "c-3" "c-1"}}', false],
  ['{{.IsSuccessful "c-1"}} == true && {{.IsFailed `c-5`}}', true],
  ['{{.IsPending "nobody"}}', false],
  ["{{.IsFailed}}", true],
  ["{{.ListSuccessfulJobs}} == 'c-1 c-10 c-2'", true],
  ["{{.ListRunningJobs}} =~ '-4$' && {{.ListFailedJobs}} !~ '(?i)C-1'", true],
  ["{{gt (len .ListRunningJobs) 1}}", true],
  ["{{.NumFailedJobs | lt 0 | not}}", false],
  ['{{and (gt .NumFailedJobs 0) (eq (index .ListFailedJobs 0) "c-9" "c-5")}}', true],
  ["{{or .NumPendingJobs 7}} == 7", true],
  ["{{if .ListPendingJobs}}false{{else if ge .NumFailedJobs 1}}true{{else}}false{{end}}", true],
  ["1 {{- /* a remark */ -}} 2 {{- 3 -}} \n 4 == 1234", true],
  ["{{.NumRunningJobs}} in (1, 2) ? word == [word] : false", true],
  ["{{.NumRunningJobs}} == '2'", false],
])("%s is %s", (source, value) => expect(compileState(source)(jobs)).toBe(value));

it.each([
  ["2 + 3 * 4", 14],
  ["-2 ** 2", 4],
  ["2 ** 3 ** 2", 64],
  ["10 - 4 - 3", 3],
  ["7 / 2 % 2", 1.5],
  ["1 << 2 + 1", 8],
  ["6 | 1 & 3 ^ 8", 11],
  ["~5", -6],
  ["1 < 2 == true", true],
  ["true || 1 > 'a' && false", true],
  ["'a' + 1", "a1"],
  [String.raw`"it\"s" < 'j'`, true],
  ["(false ? 1) ?? 2", 2],
])("the formula %s is %s", (source, value) => expect(evaluateFormula(source)).toBe(value));

it.each([
  ["{{ add1 .NumFailedJobs }} > 1", 'the function "add1" is unknown'],
  ["{{if false}}{{ .Nope }}{{end}} true", 'the function ".Nope" is unknown'],
  ["{{range .ListFailedJobs}}x{{end}}", 'the function "range" is unknown'],
  ["{{ constructor }}", 'the function "constructor" is unknown'],
  ["max(1, 2) > 1", 'the function "max" is unknown'],
  ["{{.NumFailedJobs}}", "it gives 0, not true or false"],
  ["{{.NumFailedJobs 1}} > 0", "takes 0 arguments, not 1"],
  ["{{.IsFailed 1}}", "must be in quotes"],
  ["{{.NumFailedJobs > 1", "cannot be read"],
  ["{{if true}}true", "end is missing"],
  ["1 = 1", "cannot be read"],
  ["1 < 'two'", "is not a number"],
  ["'a' =~ '(?=a)'", "is not an RE2 pattern"],
  [`${"(".repeat(2000)}true`, "nests deeper than 32"],
  [`${"!".repeat(4000)}true`, "nests deeper than 32"],
  [`{{${"(".repeat(2000)}}}`, "nests deeper than 32"],
  ["{{if 1}}".repeat(500), "nests deeper than 32"],
])("the invalid expression $0 is refused with its cause", (source, message) =>
  expect(() => compileState(source)).toThrow(message),
);

it("an expression cannot grow without bound", () => {
  const many = { ...jobs, Success: Array(2000).fill("n".repeat(200)) };
  expect(() => compileState("{{.ListSuccessfulJobs}} == ''")(many)).toThrow("expands to more than");
});

describe("on generated input", () => {
  /** Each operator's precedence in govaluate, and what it computes. */
  const operators = {
    "*": [3, (a, b) => a * b],
    "%": [3, (a, b) => a % b],
    "/": [3, (a, b) => a / b],
    "+": [2, (a, b) => a + b],
    "-": [2, (a, b) => a - b],
    "**": [4, (a, b) => a ** b],
  };
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 6 },
      fc.nat(9),
      fc.tuple(tie("tree"), fc.constantFrom(...Object.keys(operators)), tie("tree")),
    ),
  }));
  const value = (node) =>
    Array.isArray(node) ? operators[node[1]][1](value(node[0]), value(node[2])) : node;
  function written(node, level = 0) {
    if (!Array.isArray(node)) return String(node);
    const [own] = operators[node[1]];
    const text = `${written(node[0], own)} ${node[1]} ${written(node[2], own + 1)}`;
    return own < level ? `(${text})` : text;
  }

  it("arithmetic follows govaluate's precedence and groups from the left", () => {
    fc.assert(
      fc.property(tree, (node) => Object.is(evaluateFormula(written(node)), value(node))),
      seeded,
    );
  });

  it("a quoted string evaluates to its text", () => {
    const quote = (text) => `'${text.replace(/['\\]/g, "\\$&")}'`;
    fc.assert(
      fc.property(fc.string({ unit: "binary" }), (text) => evaluateFormula(quote(text)) === text),
      seeded,
    );
  });

  it("any sequence of tokens gives true, false or an ExpressionError", () => {
    const words =
      '{{ }} {{- -}} ( ) | , if else end len index eq and not .NumFailedJobs .ListRunningJobs .IsRunning "c-3" 1 0.5 true x [ ] \' " + - ** << & ~ ! == < =~ in && || ? : ?? /* */';
    const jumble = fc.array(
      fc.oneof(
        { weight: 20, arbitrary: fc.constantFrom(...words.split(" ")) },
        fc.string({ unit: "binary", maxLength: 2 }),
      ),
    );
    const outcomes = new Set();
    const property = fc.property(jumble, fc.constantFrom("", " "), (tokens, gap) => {
      try {
        outcomes.add(compileState(tokens.join(gap))(jobs));
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        outcomes.add("refused");
      }
    });
    fc.assert(property, { ...seeded, numRuns: 20_000 });
    expect(outcomes).toEqual(new Set([true, false, "refused"]));
  });
});
