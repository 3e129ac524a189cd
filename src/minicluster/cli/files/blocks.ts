import { crc32 } from "node:zlib";

/** The checked blocks in which an archive travels. `pod/files/blocks.sh` describes the format. */

const blockBytes = 8 * 2 ** 20;
const scratch = new Int32Array(16_384);
const scratchBytes = new Uint8Array(scratch.buffer);

/** Reverses the order of the bits within each byte of the first words. */
function reverseBits(words: Int32Array, count: number): void {
  for (let at = 0; at < count; at++) {
    let word = words[at]!;
    word = ((word >> 4) & 0x0f0f0f0f) | ((word & 0x0f0f0f0f) << 4);
    word = ((word >> 2) & 0x33333333) | ((word & 0x33333333) << 2);
    words[at] = ((word >> 1) & 0x55555555) | ((word & 0x55555555) << 1);
  }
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
      reverseBits(scratch, (part.length + 3) >> 2);
      crc = crc32(scratchBytes.subarray(0, part.length), crc);
    }
  }
  const view = new DataView(scratch.buffer);
  view.setUint32(0, crc, true);
  reverseBits(scratch, 1);
  return `${view.getUint32(0)} ${length}`;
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

function checked(pieces: Buffer[], sum: string): Buffer {
  const block = Buffer.concat(pieces);
  if (cksum([block]) !== sum) throw new DamagedError("a block has the wrong checksum");
  return block;
}

/** Reads what a pod sends. */
export async function* fromBlocks(data: AsyncIterable<Buffer>): AsyncGenerator<Arrival> {
  let [line, sum, missing] = ["", "", 0];
  const pieces: Buffer[] = [];
  /** Takes a piece of the block or the line that is under way, and returns it if it is then complete. */
  const take = (piece: Buffer): Arrival | undefined => {
    if (missing > 0) {
      pieces.push(piece);
      return (missing -= piece.length) > 0 ? undefined : { block: checked(pieces.splice(0), sum) };
    }
    line += piece.toString("latin1");
    if (line.length > 100) throw new DamagedError("the pod sent something other than blocks");
    if (!line.endsWith("\n")) return undefined;
    const text = line.trimEnd();
    const [, blockSum = "", bytes = 0] = /^block (\d+ ([1-9]\d{0,6}))$/.exec(text) ?? [];
    [line, sum, missing] = ["", blockSum, Number(bytes)];
    return blockSum ? undefined : { line: text };
  };
  for await (let chunk of data) {
    while (chunk.length > 0) {
      const end = missing || chunk.indexOf("\n") + 1 || chunk.length;
      const arrival = take(chunk.subarray(0, end));
      chunk = chunk.subarray(end);
      if (arrival) yield arrival;
    }
  }
}
