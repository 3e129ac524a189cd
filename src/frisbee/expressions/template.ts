import { deeper, ExpressionError, quoted } from "./error.ts";
import { type Datum, functions, isTrue, type Jobs, print } from "./functions.ts";
import { readToken, type Token, Tokens } from "./tokens.ts";

type Term = (jobs: Jobs) => Datum;
export type Template = (jobs: Jobs) => string;

const maximumRendering = 256 * 1024;

const outside =
  /(?<comment>\{\{(?:- )?\/\*.*?\*\/(?: -)?\}\})|(?<open>\{\{(?:-\s)?)|(?<text>.+?(?=\{\{|$))/sy;
const inside = new RegExp(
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

/** An action is its tokens and a closing `}}`. A dash beside the braces trims the text next to them. */
function tokenize(source: string): Tokens {
  const tokens: Token[] = [];
  let isInside = false;
  for (let position = 0; position < source.length; ) {
    const { type, text } = readToken(isInside ? inside : outside, source, position);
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

/** `and` and `or` stop at the argument that decides. */
function logic(stopsAt: boolean, args: Term[]): Term {
  return (jobs) => {
    let last: Datum = false;
    for (const arg of args) if (isTrue((last = arg(jobs))) === stopsAt) break;
    return last;
  };
}

function call(name: string, args: Term[]): Term {
  if ((name === "and" || name === "or") && args.length > 0) return logic(name === "or", args);
  const known = functions.get(name);
  if (!known) throw new ExpressionError(`the function ${quoted(name)} is unknown`);
  const [least, most] = known.arity;
  if (args.length < least || args.length > most)
    throw new ExpressionError(
      `${name} takes ${least}${most > least ? " or more" : ""} arguments, not ${args.length}`,
    );
  return (jobs) =>
    known.apply(
      args.map((arg) => arg(jobs)),
      jobs,
    );
}

function isFunction(token: Token | undefined): boolean {
  return token?.type === "name" && token.text !== "true" && token.text !== "false";
}

function operand(tokens: Tokens, depth: number): Term {
  const token = tokens.next();
  const { type, text } = token;
  if (isFunction(token)) return call(text, []);
  if (text === "(") {
    const inner = pipeline(tokens, deeper(depth));
    tokens.expect(")");
    return inner;
  }
  if (type === "symbol" || type === "close") throw new ExpressionError(`a value is missing before ${text}`);
  const value = type === "number" ? Number(text) : type === "string" ? unquote(text) : text === "true";
  return () => value;
}

function command(tokens: Tokens, depth: number, piped: Term[]): Term {
  if (!isFunction(tokens.peek())) {
    if (piped.length > 0) throw new ExpressionError("a function is missing after |");
    return operand(tokens, depth);
  }
  const name = tokens.next().text;
  if (!functions.has(name) && name !== "and" && name !== "or") return call(name, []);
  const args: Term[] = [];
  while (!["|", ")", "}}"].includes(tokens.peek()?.text ?? "}}")) args.push(operand(tokens, depth));
  return call(name, [...args, ...piped]);
}

function pipeline(tokens: Tokens, depth: number): Term {
  let term = command(tokens, depth, []);
  for (let level = depth; tokens.take("|"); ) term = command(tokens, (level = deeper(level)), [term]);
  return term;
}

/** What follows an `if`, up to and including its `end`. */
function conditional(tokens: Tokens, depth: number): Template {
  const test = pipeline(tokens, depth);
  tokens.expect("}}");
  const then = sequence(tokens, depth);
  let otherwise: Template = () => "";
  const hasElse = tokens.take("else");
  if (hasElse && tokens.take("if")) otherwise = conditional(tokens, deeper(depth));
  else {
    if (hasElse) {
      tokens.expect("}}");
      otherwise = sequence(tokens, depth);
    }
    tokens.expect("end");
    tokens.expect("}}");
  }
  return (jobs) => (isTrue(test(jobs)) ? then(jobs) : otherwise(jobs));
}

function piece(tokens: Tokens, depth: number): Template {
  if (tokens.peek()?.type === "text") {
    const { text } = tokens.next();
    return () => text;
  }
  if (tokens.take("if")) return conditional(tokens, deeper(depth));
  const term = pipeline(tokens, depth);
  tokens.expect("}}");
  return (jobs) => print(term(jobs));
}

function sequence(tokens: Tokens, depth: number): Template {
  const pieces: Template[] = [];
  for (let token = tokens.peek(); token; token = tokens.peek()) {
    if (token.type === "name" && (token.text === "else" || token.text === "end")) break;
    pieces.push(piece(tokens, depth));
  }
  return (jobs) =>
    pieces.reduce((text, next) => {
      const longer = text + next(jobs);
      if (longer.length > maximumRendering) throw new ExpressionError("it expands to more than 256 KiB");
      return longer;
    }, "");
}

/** Parses the first stage of a state expression: Go's templates, without loops, variables or Sprig. */
export function parseTemplate(source: string): Template {
  const tokens = tokenize(source);
  const template = sequence(tokens, 0);
  tokens.expectEnd();
  return template;
}
