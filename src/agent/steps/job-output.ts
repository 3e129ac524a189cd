import { joinBytes } from "../../protocol/bytes.ts";
import { bodyOf, decodeBody, encodeFrame } from "../../protocol/frames.ts";
import type { StandingAnswer } from "../../protocol/standing.ts";
import { makeFolders, parentOf, withFile, writeAll } from "../system/files.ts";
import { host, isSystemError } from "../system/host.ts";

type Output = StandingAnswer & { type: "output" };

/** The output of a standing cluster's job, in a file of frames. Readers come and go, so no task waits for one. */
export class JobOutput {
  size = 0;
  /** Why the rest of the output is missing, if it is. */
  problem: string | undefined;

  constructor(private readonly path: string) {}

  add(output: Omit<Output, "type" | "offset">): void {
    if (this.problem) return;
    const frame = encodeFrame({ ...output, type: "output" });
    try {
      if (this.size === 0) makeFolders(parentOf(this.path));
      withFile(host.open(this.path, "wca"), (file) => writeAll(file, frame));
      this.size += frame.length;
    } catch (error) {
      if (!isSystemError(error)) throw error;
      this.problem = error.message;
    }
  }

  /** The piece that begins at an offset. It has the offset of the next. */
  read(offset: number): Output {
    return withFile(host.open(this.path, "r"), (file) => {
      const pieces = [host.read(file, 4, offset)!];
      const end = offset + 4 + new DataView(pieces[0]!.slice().buffer).getUint32(0);
      for (let at = offset + 4; at < end; at += pieces.at(-1)!.length)
        pieces.push(host.read(file, end - at, at)!);
      return { ...decodeBody<Output>(bodyOf(joinBytes(pieces))), offset: end };
    });
  }
}
