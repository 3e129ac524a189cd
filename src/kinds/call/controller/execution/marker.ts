/** Forwards a stream without the first occurrence of a marker, even if the marker is split across chunks. */
export class MarkerFilter {
  isSeen = false;
  #pending: Buffer = Buffer.alloc(0);

  constructor(
    private readonly marker: string,
    private readonly forward: (data: Buffer) => void,
  ) {}

  write(chunk: Buffer): void {
    if (this.isSeen) return this.forward(chunk);
    const data = Buffer.concat([this.#pending, chunk]);
    const position = data.indexOf(this.marker);
    this.isSeen = position >= 0;
    const safeLength = this.isSeen ? position : Math.max(0, data.length - this.marker.length + 1);
    this.forward(data.subarray(0, safeLength));
    this.#pending = data.subarray(this.isSeen ? position + this.marker.length : safeLength);
    if (this.isSeen) this.flush();
  }

  flush(): void {
    this.forward(this.#pending);
    this.#pending = Buffer.alloc(0);
  }
}
