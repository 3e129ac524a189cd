/** Keeps the last `limit` bytes of a stream of any length, in at most twice that much memory. */
export class Tail {
  #buffer = Buffer.alloc(0);
  #length = 0;
  #total = 0;

  constructor(private readonly limit: number) {}

  get isCut(): boolean {
    return this.#total > this.limit;
  }

  write(chunk: Buffer): void {
    const data = chunk.subarray(-this.limit);
    this.#total += chunk.length;
    if (this.#length + data.length > this.#buffer.length) {
      const kept = this.#bytes();
      const size = Math.min(2 * this.limit, 2 * (kept.length + data.length));
      if (size > this.#buffer.length) this.#buffer = Buffer.allocUnsafeSlow(size);
      this.#length = kept.copy(this.#buffer);
    }
    this.#length += data.copy(this.#buffer, this.#length);
  }

  text(): string {
    return this.isCut ? decodeFromCharacterStart(this.#bytes()) : this.#bytes().toString();
  }

  #bytes(): Buffer {
    return this.#buffer.subarray(Math.max(0, this.#length - this.limit), this.#length);
  }
}

/** Decodes UTF-8 whose start was cut off, and skips the rest of a character that the cut has split. */
function decodeFromCharacterStart(bytes: Buffer): string {
  let start = 0;
  while (start < 3 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return bytes.toString("utf8", start);
}

export function lastBytes(text: string, limit: number): string {
  const bytes = Buffer.from(text);
  return bytes.length <= limit ? text : decodeFromCharacterStart(bytes.subarray(bytes.length - limit));
}
