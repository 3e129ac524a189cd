import { joinBytes } from "../bytes.ts";
import { blockBytes } from "../files.ts";
import type { FileEntry } from "../tree.ts";
import { type ArgumentOf, type CallName, type ResultOf, WorkspaceError } from "./calls.ts";
import { receiveWhole, valueMessages, type WireMessage } from "./wire.ts";

/** A connection on which the greeting has been sent. `receive` rejects once no more will come. */
export interface Channel {
  send(message: WireMessage): void;
  receive(): Promise<WireMessage>;
}

export type Content = Pick<FileEntry, "digest" | "size">;

/** So many blocks are on their way at once. A block has no more pieces than this, however small the files are. */
const blocksAhead = 24;
const piecesPerBlock = 256;
const noBytes = new Uint8Array();

/** Divides files into blocks of pieces. Each piece is a file, an offset and a size. */
function* blocksOf<T extends Content>(files: T[]): Generator<[T, number, number][]> {
  let [block, room] = [[] as [T, number, number][], blockBytes];
  for (const file of files) {
    for (let offset = 0, isFirst = true; isFirst || offset < file.size; isFirst = false) {
      const size = Math.min(room, file.size - offset);
      block.push([file, offset, size]);
      [offset, room] = [offset + size, room - size];
      if (room > 0 && block.length < piecesPerBlock) continue;
      yield block;
      [block, room] = [[], blockBytes];
    }
  }
  if (block.length > 0) yield block;
}

/** Calls a workspace, for the CLI and for a pod alike. */
export class WorkspaceClient {
  #latest: Promise<unknown> = Promise.resolve();

  constructor(private readonly channel: Channel) {}

  async call<Name extends CallName>(
    name: Name,
    value: ArgumentOf<Name>,
    bytes?: Uint8Array,
  ): Promise<ResultOf<Name>> {
    return (await this.exchange(name, value, bytes)).value as ResultOf<Name>;
  }

  /** Makes a call without waiting for earlier ones, and resolves with the value and the bytes of its answer. */
  exchange<Name extends CallName>(
    name: Name,
    value: ArgumentOf<Name>,
    bytes: Uint8Array = noBytes,
  ): Promise<{ value: unknown; bytes: Uint8Array }> {
    for (const message of valueMessages(JSON.stringify(value))) this.channel.send(message);
    this.channel.send({ type: "call", name, bytes });
    const answer = this.#latest.then(async () => {
      const { message, value } = (await receiveWhole(() => this.channel.receive()))!;
      if (message.type === "refusal") throw new WorkspaceError(message.kind, message.message);
      return { value, bytes: message.bytes ?? noBytes };
    });
    this.#latest = answer.catch(() => undefined);
    return answer;
  }

  /** The files whose content the workspace lacks, with one for each digest. */
  async missing<T extends Content>(files: T[]): Promise<T[]> {
    const byDigest = new Map(files.map((file) => [file.digest, file]));
    const sizes = Array.from(byDigest.values(), ({ digest, size }): [string, number] => [digest, size]);
    return (await this.call("missing", sizes)).map((digest) => byDigest.get(digest)!);
  }

  /** Sends the content of files. `read` must give exactly `size` bytes, and is asked for each file's pieces in order. */
  async put<T extends Content>(
    files: T[],
    read: (file: T, offset: number, size: number) => Uint8Array,
  ): Promise<void> {
    const onTheirWay: Promise<unknown>[] = [];
    for (const block of blocksOf(files)) {
      if (onTheirWay.length >= blocksAhead) await onTheirWay.shift();
      const pieces: ArgumentOf<"write"> = block.map(([{ digest, size: whole }, offset, size]) => [
        digest,
        size,
        offset + size === whole,
      ]);
      onTheirWay.push(this.exchange("write", pieces, joinBytes(block.map((piece) => read(...piece)))));
    }
    for (const answer of onTheirWay) await answer;
  }

  /** Gets the content of files, and gives `take` each file's pieces in order. An empty file has one piece. */
  async get<T extends Content>(
    files: T[],
    take: (file: T, offset: number, bytes: Uint8Array) => void,
  ): Promise<void> {
    const onTheirWay: [[T, number, number][], Promise<{ bytes: Uint8Array }>][] = [];
    const takeOldest = async (): Promise<void> => {
      const [block, answer] = onTheirWay.shift()!;
      const { bytes } = await answer;
      let at = 0;
      for (const [file, offset, size] of block) take(file, offset, bytes.subarray(at, (at += size)));
    };
    for (const block of blocksOf(files)) {
      if (onTheirWay.length >= blocksAhead) await takeOldest();
      const pieces: ArgumentOf<"read"> = block.map(([{ digest }, offset, size]) => [digest, offset, size]);
      onTheirWay.push([block, this.exchange("read", pieces)]);
    }
    while (onTheirWay.length > 0) await takeOldest();
  }
}
