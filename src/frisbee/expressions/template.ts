import { ExpressionError, nextDepth, quoted } from "../../schema/expression.ts";
import type { Scope } from "./functions.ts";
import { functionNamed, isTrue, print, type TemplateValue } from "./functions.ts";
import { readToken, type Token, Tokens } from "./tokens.ts";

type Term = (scope: Scope) => TemplateValue;
export type Template = (scope: Scope) => string;

const maximumOutputLength = 256 * 1024;

const textTokens =
  /(?<comment>\{\{(?:- )?\/\*.*?\*\/(?: -)?\}\})|(?<open>\{\{(?:-\s)?)|(?<text>.+?(?=\{\{|$))/sy;
const actionTokens = new RegExp(
  [
    String.raw`(?<close>(?:\s-)?\}\})`,
    String.raw`(?<space>\s)`,
    String.raw`(?<number>[-+]?\d+(?:\.\d+)?)`,
    String.raw`(?<string>"(?:[^"\\]|\\.)*"|\x60[^\x60]*\x60)`,
    String.raw`(?<name>[.$]?[A-Za-z_][\w.]*)`,
    "(?<symbol>[()|])",
  ].join("|"),
  "y",
);

/**
 * Splits a template into text and actions. An action becomes its tokens followed by `}}`. As in Go, `{{-` and
 * `-}}` trim the white space beside them.
 */
function tokenize(source: string): Tokens {
  const tokens: Token[] = [];
  let isInside = false;
  for (let position = 0; position < source.length; ) {
    const { type, text } = readToken(isInside ? actionTokens : textTokens, source, position);
    const isAfterDash = source.endsWith("-}}", position);
    position += text.length;
    if (type === "open" || type === "close") isInside = type === "open";
    if (type === "text") {
      const kept = /^\{\{-\s/.test(source.slice(position, position + 4)) ? text.trimEnd() : text;
      tokens.push({ type, text: isAfterDash ? kept.trimStart() : kept });
    } else if (type === "close") tokens.push({ type, text: "}}" });
    else if (!["open", "space", "comment"].includes(type)) tokens.push({ type, text });
  }
  if (isInside) throw new ExpressionError("}} is missing before the end");
  return new Tokens(tokens);
}

function unquote(text: string): string {
  try {
    return text.startsWith("`") ? text.slice(1, -1) : (JSON.parse(text) as string);
  } catch (cause) {
    throw new ExpressionError(`${quoted(text)} has an unknown escape`, { cause });
  }
}

/** Builds `and` or `or`, which stop at the first argument that decides the result. */
function shortCircuit(stopsAt: boolean, args: Term[]): Term {
  return (scope) => {
    let last: TemplateValue = false;
    for (const arg of args) if (isTrue((last = arg(scope))) === stopsAt) break;
    return last;
  };
}

function call(name: string, args: Term[]): Term {
  if ((name === "and" || name === "or") && args.length > 0) return shortCircuit(name === "or", args);
  const known = functionNamed(name);
  if (!known) throw new ExpressionError(`the function ${quoted(name)} is unknown`);
  const [min, max] = known.arity;
  if (args.length < min || args.length > max)
    throw new ExpressionError(
      `${name} takes ${min}${max > min ? " or more" : ""} arguments, not ${args.length}`,
    );
  return (scope) =>
    known.apply(
      args.map((arg) => arg(scope)),
      scope,
    );
}

function isFunction(token: Token | undefined): boolean {
  return token?.type === "name" && token.text !== "true" && token.text !== "false";
}

function parseOperand(tokens: Tokens, depth: number): Term {
  const token = tokens.next();
  const { type, text } = token;
  if (isFunction(token)) return call(text, []);
  if (text === "(") {
    const inner = parsePipeline(tokens, nextDepth(depth));
    tokens.expect(")");
    return inner;
  }
  if (type === "symbol" || type === "close") throw new ExpressionError(`a value is missing before ${text}`);
  const value = type === "number" ? Number(text) : type === "string" ? unquote(text) : text === "true";
  return () => value;
}

function parseCommand(tokens: Tokens, depth: number, piped: Term[]): Term {
  if (!isFunction(tokens.peek())) {
    if (piped.length > 0) throw new ExpressionError("a function is missing after |");
    return parseOperand(tokens, depth);
  }
  const name = tokens.next().text;
  if (!functionNamed(name) && name !== "and" && name !== "or") return call(name, []);
  const args: Term[] = [];
  while (!["|", ")", "}}"].includes(tokens.peek()?.text ?? "}}")) args.push(parseOperand(tokens, depth));
  return call(name, [...args, ...piped]);
}

function parsePipeline(tokens: Tokens, depth: number): Term {
  let term = parseCommand(tokens, depth, []);
  for (let level = depth; tokens.take("|"); ) term = parseCommand(tokens, (level = nextDepth(level)), [term]);
  return term;
}

/** Parses what follows an `if`, up to and including its `end`. */
function parseIf(tokens: Tokens, depth: number): Template {
  const test = parsePipeline(tokens, depth);
  tokens.expect("}}");
  const then = parseList(tokens, depth);
  let otherwise: Template = () => "";
  const hasElse = tokens.take("else");
  if (hasElse && tokens.take("if")) otherwise = parseIf(tokens, nextDepth(depth));
  else {
    if (hasElse) {
      tokens.expect("}}");
      otherwise = parseList(tokens, depth);
    }
    tokens.expect("end");
    tokens.expect("}}");
  }
  return (scope) => (isTrue(test(scope)) ? then(scope) : otherwise(scope));
}

function parseNode(tokens: Tokens, depth: number): Template {
  if (tokens.peek()?.type === "text") {
    const { text } = tokens.next();
    return () => text;
  }
  if (tokens.take("if")) return parseIf(tokens, nextDepth(depth));
  const term = parsePipeline(tokens, depth);
  tokens.expect("}}");
  return (scope) => print(term(scope));
}

function parseList(tokens: Tokens, depth: number): Template {
  const nodes: Template[] = [];
  for (let token = tokens.peek(); token; token = tokens.peek()) {
    if (token.type === "name" && (token.text === "else" || token.text === "end")) break;
    nodes.push(parseNode(tokens, depth));
  }
  return (scope) =>
    nodes.reduce((text, next) => {
      const longer = text + next(scope);
      if (longer.length > maximumOutputLength) throw new ExpressionError("it expands to more than 256 KiB");
      return longer;
    }, "");
}

/** Parses a Go template, without loops, variables or Sprig's functions. */
export function parseTemplate(source: string): Template {
  const tokens = tokenize(source);
  const template = parseList(tokens, 0);
  tokens.expectEnd();
  return template;
}
