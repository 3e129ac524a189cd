import { ExpressionError, nextDepth, quoted } from "../../schema/expression.ts";
import { precedenceLevels, prefixOperators, type Value } from "./operators.ts";
import { readToken, type Token, Tokens } from "./tokens.ts";

type Evaluator = () => Value;

const tokenPattern = new RegExp(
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
    const token = readToken(tokenPattern, source, position);
    position += token.text.length;
    if (token.type !== "space") tokens.push(token);
  }
  return new Tokens(tokens);
}

function parseLiteral({ type, text }: Token, following: Token | undefined): Value {
  if (type === "number") return Number(text);
  if (type === "string") return text.slice(1, -1).replace(/\\(.)/gs, "$1");
  if (type !== "word") throw new ExpressionError(`${quoted(text)} is unexpected`);
  if (following?.text === "(") throw new ExpressionError(`the function ${quoted(text)} is unknown`);
  return text === "true" || (text !== "false" && text);
}

function parseOperand(tokens: Tokens, depth: number): Evaluator {
  const prefix = prefixOperators[tokens.take(...Object.keys(prefixOperators)) ?? ""];
  if (prefix) {
    const inner = parseOperand(tokens, nextDepth(depth));
    return () => prefix(inner());
  }
  if (!tokens.take("(")) {
    const value = parseLiteral(tokens.next(), tokens.peek());
    return () => value;
  }
  const first = parseBinary(tokens, 0, nextDepth(depth));
  const items = [first];
  while (tokens.take(",")) items.push(parseBinary(tokens, 0, nextDepth(depth)));
  tokens.expect(")");
  return items.length === 1 ? first : () => items.map((item) => item());
}

/**
 * Parses the operators of one precedence level. They are kept as a list and not a tree, so that a long
 * expression cannot overflow the stack.
 */
function parseBinary(tokens: Tokens, level: number, depth: number): Evaluator {
  const operators = precedenceLevels[level];
  if (!operators) return parseOperand(tokens, depth);
  const first = parseBinary(tokens, level + 1, depth);
  const steps: ((left: Value) => Value)[] = [];
  for (;;) {
    const apply = operators[tokens.take(...Object.keys(operators)) ?? ""];
    if (!apply) break;
    const right = parseBinary(tokens, level + 1, depth);
    steps.push((left) => apply(left, right));
  }
  return steps.length === 0 ? first : () => steps.reduce((value, step) => step(value), first());
}

/** Evaluates an expression in the language of govaluate 3.0. A state expression's template renders to one. */
export function evaluateFormula(source: string): Value {
  const tokens = tokenize(source);
  const formula = parseBinary(tokens, 0, 0);
  tokens.expectEnd();
  return formula();
}
