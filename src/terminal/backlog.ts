import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface BacklogLimits {
  memoryBytes: number;
  fileBytes: number;
  folder: string;
}

/** Where a chunk is in the file. */
interface Extent {
  position: number;
  length: number;
}

/**
 * A queue of chunks of bytes. What does not fit in memory goes to a temporary file, which has no name, so that
 * it disappears however the process ends.
 */
export class Backlog {
  readonly #limits: BacklogLimits;
  readonly #chunks: (Buffer | Extent)[] = [];
  #bytesInMemory = 0;
  #bytesInFile = 0;
  #file: number | undefined;

  constructor(limits: Partial<BacklogLimits> = {}) {
    this.#limits = { memoryBytes: 4 * 2 ** 20, fileBytes: 2 ** 30, folder: tmpdir(), ...limits };
  }

  /** Whether the file takes no more, so that the writer should wait. `push` still drops nothing. */
  get isFull(): boolean {
    return this.#bytesInMemory > this.#limits.memoryBytes;
  }

  push(chunk: Buffer): void {
    const fits = this.#bytesInMemory + chunk.length <= this.#limits.memoryBytes;
    const extent = fits ? undefined : this.#store(chunk);
    if (!extent) this.#bytesInMemory += chunk.length;
    this.#chunks.push(extent ?? chunk);
  }

  shift(): Buffer | undefined {
    const next = this.#chunks.shift();
    if (!next || Buffer.isBuffer(next)) {
      this.#bytesInMemory -= next?.length ?? 0;
      if (!next) this.#closeFile();
      return next;
    }
    const chunk = Buffer.allocUnsafe(next.length);
    readSync(this.#file!, chunk, next);
    return chunk;
  }

  /** Appends a chunk to the file. It returns nothing if the file is at its limit or cannot be written. */
  #store(chunk: Buffer): Extent | undefined {
    const extent = { position: this.#bytesInFile, length: chunk.length };
    if (extent.position + extent.length > this.#limits.fileBytes) return undefined;
    try {
      this.#file ??= this.#openFile();
      if (writeSync(this.#file, chunk, 0, extent.length, extent.position) < extent.length) return undefined;
    } catch {
      return undefined;
    }
    this.#bytesInFile += extent.length;
    return extent;
  }

  #openFile(): number {
    const path = join(this.#limits.folder, `muster-${randomUUID()}`);
    const file = openSync(path, "wx+", 0o600);
    unlinkSync(path);
    return file;
  }

  #closeFile(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
    this.#bytesInFile = 0;
  }
}
