import { Stream } from "../../../../agent/system/stream.ts";
import { bytesOf, hexOf, textOf } from "../../../../protocol/bytes.ts";

/** A stream whose bytes travel as lines of hexadecimal digits, because `flux exec` carries only whole lines of text. */
export class HexLines extends Stream {
  #unfinished = "";

  override write(bytes: Uint8Array): void {
    super.write(bytesOf(`${hexOf(bytes)}\n`));
  }

  /** Any other line is a message of Flux's own, and is left out. */
  override async read(): Promise<Uint8Array | undefined> {
    for (let bytes; (bytes = await super.read()); ) {
      const lines = (this.#unfinished + textOf(bytes)).split("\n");
      this.#unfinished = lines.pop()!;
      const pairs = lines.flatMap((line) => (/[^\da-f]/.test(line) ? [] : (line.match(/../g) ?? [])));
      if (pairs.length > 0) return Uint8Array.from(pairs, (pair) => Number.parseInt(pair, 16));
    }
    return undefined;
  }
}
