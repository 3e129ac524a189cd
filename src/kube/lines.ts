import type { Readable } from "node:stream";

/**
 * The lines of a stream, each with its newline; the last may lack one. Unlike `readline`, this passes
 * on the stream's errors and leaves carriage returns alone.
 */
export async function* lines(stream: Readable, encoding: BufferEncoding = "utf8"): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of stream.setEncoding(encoding) as AsyncIterable<string>) {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", start)) {
      yield rest + chunk.slice(start, end + 1);
      rest = "";
      start = end + 1;
    }
    rest += chunk.slice(start);
  }
  if (rest) yield rest;
}
