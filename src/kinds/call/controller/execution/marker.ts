/** Passes a stream on, without the first occurrence of a marker, wherever the chunks are cut. */
export class MarkerFilter {
  isSeen = false;
  #held: Buffer = Buffer.alloc(0);

  constructor(
    private readonly marker: string,
    private readonly pass: (data: Buffer) => void,
  ) {}

  write(chunk: Buffer): void {
    if (this.isSeen) return this.pass(chunk);
    const data = Buffer.concat([this.#held, chunk]);
    const position = data.indexOf(this.marker);
    this.isSeen = position >= 0;
    const free = this.isSeen ? position : Math.max(0, data.length - this.marker.length + 1);
    this.pass(data.subarray(0, free));
    this.#held = data.subarray(this.isSeen ? position + this.marker.length : free);
    if (this.isSeen) this.flush();
  }

  flush(): void {
    this.pass(this.#held);
    this.#held = Buffer.alloc(0);
  }
}
