import { deeper, ExpressionError, quoted } from "./error.ts";
import { levels, prefixes, type Value } from "./operators.ts";
import { readToken, type Token, Tokens } from "./tokens.ts";

type Formula = () => Value;

const lexicon = new RegExp(
  [
    String.raw`(?<space>\s+)`,
    String.raw`(?<number>\d+\.?\d*|\.\d+)`,
    String.raw`(?<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\[(?:[^\]\\]|\\.)*\])`,
    String.raw`(?<word>\p{L}[\p{L}\d_]*)`,
    String.raw`(?<symbol>\*\*|<<|>>|[=!<>]=|[=!]~|&&|\|\||\?\?|[-+*/%&|^~!<>?:(),])`,
  ].join("|"),
  "suy",
);

function tokenize(source: string): Tokens {
  const tokens: Token[] = [];
  for (let position = 0; position < source.length; ) {
    const token = readToken(lexicon, source, position);
    position += token.text.length;
    if (token.type !== "space") tokens.push(token);
  }
  return new Tokens(tokens);
}

function literal({ type, text }: Token, following: Token | undefined): Value {
  if (type === "number") return Number(text);
  if (type === "string") return text.slice(1, -1).replace(/\\(.)/gs, "$1");
  if (type !== "word") throw new ExpressionError(`${quoted(text)} is unexpected`);
  if (following?.text === "(") throw new ExpressionError(`the function ${quoted(text)} is unknown`);
  return text === "true" || (text !== "false" && text);
}

function operand(tokens: Tokens, depth: number): Formula {
  const prefix = prefixes[tokens.take(...Object.keys(prefixes)) ?? ""];
  if (prefix) {
    const inner = operand(tokens, deeper(depth));
    return () => prefix(inner());
  }
  if (!tokens.take("(")) {
    const value = literal(tokens.next(), tokens.peek());
    return () => value;
  }
  const first = chain(tokens, 0, deeper(depth));
  const items = [first];
  while (tokens.take(",")) items.push(chain(tokens, 0, deeper(depth)));
  tokens.expect(")");
  return items.length === 1 ? first : () => items.map((item) => item());
}

/** A run of operators of one level is a list and not a tree, so that its length costs no stack. */
function chain(tokens: Tokens, level: number, depth: number): Formula {
  const operators = levels[level];
  if (!operators) return operand(tokens, depth);
  const first = chain(tokens, level + 1, depth);
  const steps: ((left: Value) => Value)[] = [];
  for (;;) {
    const apply = operators[tokens.take(...Object.keys(operators)) ?? ""];
    if (!apply) break;
    const right = chain(tokens, level + 1, depth);
    steps.push((left) => apply(left, right));
  }
  return steps.length === 0 ? first : () => steps.reduce((value, step) => step(value), first());
}

/** Evaluates the second stage of a state expression, in the language of govaluate 3.0. */
export function evaluateFormula(source: string): Value {
  const tokens = tokenize(source);
  const formula = chain(tokens, 0, 0);
  tokens.expectEnd();
  return formula();
}
