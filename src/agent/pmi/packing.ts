import { ProtocolError } from "../../protocol/frames.ts";

/** Numbers in network byte order, and PMIx's buffers of version 3 without type descriptions, all as byte strings. */

export const types = { bool: 1, string: 3, uint16: 13, uint32: 14, uint64: 15, bytes: 27, rank: 40 } as const;

export function uint16(value: number): string {
  return String.fromCharCode((value >>> 8) & 255, value & 255);
}

/** A negative number is written in two's complement. */
export function uint32(value: number): string {
  return uint16(value >>> 16) + uint16(value);
}

export function sized(bytes: string): string {
  return uint32(bytes.length) + bytes;
}

export function packString(text: string): string {
  return sized(`${text}\0`);
}

/** A `size_t` always names its type, since its width depends on the machine. */
export function packSize(size: number): string {
  return uint16(types.uint64) + uint32(0) + uint32(size);
}

export function packBytes(bytes: string): string {
  return packSize(bytes.length) + bytes;
}

/** Each item at the top level of a buffer is an array, which nearly always has one element. */
export function one(packed: string): string {
  return uint32(1) + packed;
}

export function packEntry(key: string, type: keyof typeof types, packed: string): string {
  return one(packString(key) + uint16(types[type]) + packed);
}

/** Reading past the end throws a `ProtocolError`. */
export class Reader {
  #at = 0;

  constructor(private readonly bytes: string) {}

  get isAtEnd(): boolean {
    return this.#at === this.bytes.length;
  }

  take(size: number): string {
    if (size < 0 || this.#at + size > this.bytes.length) throw new ProtocolError("a message is cut short");
    this.#at += size;
    return this.bytes.slice(this.#at - size, this.#at);
  }

  /** An unsigned number of this many bytes. */
  number(size: number): number {
    const bytes = this.take(size);
    let value = 0;
    for (let at = 0; at < size; at++) value = value * 256 + bytes.charCodeAt(at);
    return value;
  }

  sized(): string {
    return this.take(this.number(4));
  }

  /** Text that ends with a zero byte, and has no length before it. */
  terminated(): string {
    return this.take(this.bytes.indexOf("\0", this.#at) + 1 - this.#at || -1).slice(0, -1);
  }

  string(): string {
    return this.sized().slice(0, -1);
  }

  size(): number {
    return this.number(this.number(2) === types.uint64 ? 8 : 4);
  }

  /** Passes over the length of an array that has one element. */
  one(): this {
    if (this.number(4) !== 1) throw new ProtocolError("an array does not have one element");
    return this;
  }

  /** The length of a list, which is sent as a size and then, unless that is 0, as an array. */
  listLength(): number {
    return this.one().size() && this.number(4);
  }
}
