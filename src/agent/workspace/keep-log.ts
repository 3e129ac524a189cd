import { joinBytes } from "../../protocol/bytes.ts";
import { blockBytes } from "../../protocol/files.ts";
import { encodeFrame } from "../../protocol/frames.ts";
import type { OutputRequest, ReaderMessage, SpoolRecord } from "../../protocol/output.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import type { Container } from "../container.ts";
import { askAgent } from "../control-socket.ts";
import { until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import { type Contact, callerOf } from "./connect.ts";

export const logReader = "workspace";

/** Output is gathered for this long. With none, a call is made less often, which shows the workspace that the job runs. */
const gatherMs = 2000;
const silenceMs = 20_000;

/** A piece of one segment of the spool. */
interface Piece {
  segment: number;
  offset: number;
  frames: Uint8Array[];
  size: number;
  isLast: boolean;
}

/** Copies the lead's spool to the workspace, as one more of its readers. After a cut it takes up the segment again. */
export class LogKeeper {
  #segment = 0;

  constructor(
    private readonly container: Container,
    private readonly contact: Contact,
  ) {}

  /** Resolves once the workspace has all of the spool. */
  async copyTo(workspace: WorkspaceClient): Promise<void> {
    const request: OutputRequest = { type: "output", reader: logReader, segment: this.#segment };
    const spool = await askAgent<SpoolRecord, ReaderMessage>(this.container.socketPath, request);
    if (!spool) return;
    const pieces: Piece[] = [];
    void this.#read(spool, pieces);
    try {
      for (let isLast = false; !isLast; ) {
        await until(() => pieces[0]?.size ?? spool.isClosed, silenceMs);
        await until(
          () => pieces.length !== 1 || pieces[0]!.isLast || pieces[0]!.size >= blockBytes,
          gatherMs,
        );
        const {
          frames = [],
          offset = 0,
          segment = this.#segment,
          ...piece
        } = pieces.shift() ?? { isLast: spool.isClosed };
        isLast = piece.isLast;
        await workspace.call(
          "log",
          { ...callerOf(this.container, this.contact), segment, offset, isLast },
          joinBytes(frames),
        );
        this.#segment = segment;
        spool.send(isLast ? { type: "done" } : { type: "need", segment });
      }
    } finally {
      await spool.end();
    }
  }

  async #read(spool: Connection<SpoolRecord, ReaderMessage>, pieces: Piece[]): Promise<void> {
    let [segment, offset] = [this.#segment, 0];
    for (let record; (record = await spool.receive()); ) {
      if (record.type === "segment") [segment, offset] = [record.number, 0];
      if (pieces.at(-1)?.segment !== segment)
        pieces.push({ segment, offset, frames: [], size: 0, isLast: false });
      const [piece, frame] = [pieces.at(-1)!, encodeFrame(record)];
      piece.frames.push(frame);
      [piece.size, offset] = [piece.size + frame.length, offset + frame.length];
      piece.isLast = record.type === "closed" || record.type === "failed";
      if (pieces.length > 2) await until(() => pieces.length <= 2 || spool.isClosed);
    }
  }
}
