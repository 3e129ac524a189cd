import { ExpressionError, quoted } from "../../schema/expression.ts";

export interface Token {
  type: string;
  text: string;
}

/** A cursor over tokens, for the parsers. */
export class Tokens {
  #position = 0;

  constructor(private readonly tokens: Token[]) {}

  peek(): Token | undefined {
    return this.tokens[this.#position];
  }

  next(): Token {
    const token = this.tokens[this.#position++];
    if (!token) throw new ExpressionError("it ends too early");
    return token;
  }

  /** Takes the next token if it is one of these symbols or keywords. */
  take(...texts: string[]): string | undefined {
    const token = this.peek();
    if (!token || token.type === "text" || !texts.includes(token.text)) return undefined;
    return this.next().text;
  }

  expect(text: string): void {
    if (!this.take(text)) throw new ExpressionError(`${text} is missing before ${this.#describeNext()}`);
  }

  expectEnd(): void {
    if (this.peek()) throw new ExpressionError(`${this.#describeNext()} is unexpected`);
  }

  #describeNext(): string {
    const token = this.peek();
    return token ? quoted(token.text) : "the end";
  }
}

/**
 * Reads one token with a sticky regular expression. The name of the group that matches is the token's type.
 */
export function readToken(tokenPattern: RegExp, source: string, position: number): Token {
  tokenPattern.lastIndex = position;
  const found = Object.entries(tokenPattern.exec(source)?.groups ?? {}).find(
    ([, text]) => text !== undefined,
  );
  if (!found) throw new ExpressionError(`${quoted(source.slice(position))} cannot be read`);
  return { type: found[0], text: found[1] };
}
