import { crc32 } from "node:zlib";

/** The checked blocks in which an archive travels. `pod/files/blocks.sh` describes the format. */

const blockBytes = 8 * 2 ** 20;
const scratch = new Uint32Array(16_384);
const scratchBytes = new Uint8Array(scratch.buffer);

function reverseEachByte(word: number): number {
  const nibbles = ((word >>> 4) & 0x0f0f0f0f) | ((word & 0x0f0f0f0f) << 4);
  const pairs = ((nibbles >>> 2) & 0x33333333) | ((nibbles & 0x33333333) << 2);
  return ((pairs >>> 1) & 0x55555555) | ((pairs & 0x55555555) << 1);
}

/**
 * What `cksum` prints for these bytes. It is the only sum in every image that is as fast as the network. Its CRC is
 * zlib's with the order of the bits reversed, and also covers the length.
 */
export function cksum(pieces: Uint8Array[]): string {
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const lengthBytes: number[] = [];
  for (let rest = length; rest > 0; rest >>>= 8) lengthBytes.push(rest & 255);
  let crc = 0xffffffff;
  for (const piece of [...pieces, Uint8Array.from(lengthBytes)]) {
    for (let start = 0; start < piece.length; start += scratchBytes.length) {
      const part = piece.subarray(start, start + scratchBytes.length);
      scratchBytes.set(part);
      for (let at = 0; at < part.length / 4; at++) scratch[at] = reverseEachByte(scratch[at]!);
      crc = crc32(scratchBytes.subarray(0, part.length), crc);
    }
  }
  const result = Buffer.alloc(4);
  result.writeInt32LE(reverseEachByte(crc));
  return `${result.readUInt32BE()} ${length}`;
}

/** Cuts an archive into blocks. Small pieces are joined, since each becomes a message of its own. */
export async function* toBlocks(archive: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let [pieces, bytes] = [[] as Buffer[], 0];
  function* block(): Generator<Buffer> {
    yield Buffer.from(`block ${cksum(pieces)}\n`);
    const size = Math.ceil(pieces.length / 64);
    for (let at = 0; at < pieces.length; at += size)
      yield size === 1 ? pieces[at]! : Buffer.concat(pieces.slice(at, at + size));
    [pieces, bytes] = [[], 0];
  }
  for await (const piece of archive) {
    pieces.push(piece);
    if ((bytes += piece.length) >= blockBytes) yield* block();
  }
  if (bytes > 0) yield* block();
  yield Buffer.from("end\n");
}

/** A block whose checksum is right, or a line between blocks. */
export type Arrival = { block: Buffer } | { line: string };

/** The data was cut short or changed on its way, so another try may succeed. */
export class DamagedError extends Error {}

/** Reads what a pod sends. */
export async function* fromBlocks(data: AsyncIterable<Buffer>): AsyncGenerator<Arrival> {
  let [line, sum, filled] = ["", "", 0];
  let block: Buffer | undefined;
  for await (let chunk of data) {
    while (chunk.length > 0) {
      if (block) {
        const count = chunk.copy(block, filled);
        [filled, chunk] = [filled + count, chunk.subarray(count)];
        if (filled < block.length) continue;
        if (cksum([block]) !== sum) throw new DamagedError("a block has the wrong checksum");
        yield { block };
        block = undefined;
        continue;
      }
      const end = chunk.indexOf("\n") + 1 || chunk.length;
      [line, chunk] = [line + chunk.toString("latin1", 0, end), chunk.subarray(end)];
      if (line.length > 100) throw new DamagedError("the pod sent something other than blocks");
      if (!line.endsWith("\n")) continue;
      const [, blockSum, bytes] = /^block (\d+ ([1-9]\d{0,6}))\n$/.exec(line) ?? [];
      if (blockSum) [block, sum, filled] = [Buffer.allocUnsafe(Number(bytes)), blockSum, 0];
      else yield { line: line.trimEnd() };
      line = "";
    }
  }
}
