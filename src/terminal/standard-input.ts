import { execFileSync } from "node:child_process";
import { fstatSync, read, readFileSync, type Stats, statSync } from "node:fs";
import { devNull } from "node:os";
import { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { isatty } from "node:tty";
import { promisify } from "node:util";
import { InputError } from "./errors.ts";

/** Finds out what this command has on its standard input, for work that it starts elsewhere. */

/** Input whose end is known, and that can be read again and again. */
export interface FileInput {
  kind: "file";
  bytes: number;
  read(): AsyncIterable<Uint8Array>;
}

/** A `stream` is a pipe that has not ended. It becomes `unsent` if the command will not stay to send it. */
export type StandardInput = FileInput | { kind: "stream"; pipe: Readable } | { kind: "unsent" };

const pieceBytes = 2 ** 18;
/** A pipe counts as a file if it ends within this size and this time, and is never silent for long before that. */
const quick = { bytes: 4 * 2 ** 20, milliseconds: 1000, silenceMs: 50 };
const pauseMs = 2;

/** Node cannot ask for a descriptor's offset. Linux shows it, and on a Mac, Perl can ask. */
function findOffset(): number | undefined {
  const ways = [
    (): string | undefined => /^pos:\s*(\d+)/.exec(readFileSync("/proc/self/fdinfo/0", "utf8"))?.[1],
    (): string =>
      String(execFileSync("perl", ["-e", "print 0 + sysseek STDIN, 0, 1"], { stdio: [0, "pipe", "ignore"] })),
  ];
  for (const way of ways) {
    try {
      return Number(way());
    } catch {
      // The next way may work.
    }
  }
  return undefined;
}

/** Each read names its position, so the offset that this process shares with its caller stays where it is. */
function fileInput(start: number, { size, mtimeMs }: Stats): FileInput {
  async function* pieces(): AsyncGenerator<Uint8Array> {
    let at = start;
    while (at < size) {
      const buffer = Buffer.allocUnsafe(Math.min(pieceBytes, size - at));
      const { bytesRead } = await promisify(read)(0, buffer, 0, buffer.length, at);
      if (bytesRead === 0) break;
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
    const after = fstatSync(0);
    if (at < size || (after.mtimeMs !== mtimeMs && after.size <= size))
      throw new Error("the file on standard input was rewritten after the job was submitted");
  }
  return { kind: "file", bytes: size - start, read: pieces };
}

/** Reads a pipe for a moment, to see whether it ends. */
async function pipeInput(pipe: Readable): Promise<StandardInput | undefined> {
  const pieces: Buffer[] = [];
  let bytes = 0;
  const giveUpAt = performance.now() + quick.milliseconds;
  const take = (): void => {
    for (let piece; bytes < quick.bytes && (piece = pipe.read() as Buffer | null); bytes += piece.length)
      pieces.push(piece);
  };
  pipe.on("readable", take).on("error", () => undefined);
  // Each pause lets the event loop look at the pipe, so a busy machine cannot make it seem silent.
  for (let quietPauses = 0; !pipe.readableEnded && !pipe.errored && bytes < quick.bytes; ) {
    const before = bytes;
    await setTimeout(pauseMs);
    quietPauses = bytes === before ? quietPauses + 1 : 0;
    if (quietPauses * pauseMs >= quick.silenceMs || performance.now() > giveUpAt) break;
  }
  pipe.off("readable", take);
  if (pipe.errored)
    throw new InputError(`cannot read standard input: ${pipe.errored.message}; --no-stdin leaves it alone`);
  if (pipe.readableEnded)
    return bytes > 0 ? { kind: "file", bytes, read: () => Readable.from(pieces) } : undefined;
  if (bytes > 0) pipe.unshift(Buffer.concat(pieces));
  return { kind: "stream", pipe };
}

/** A terminal, the null device, and a file or a pipe that is at its end give no input. */
export async function findStandardInput(): Promise<StandardInput | undefined> {
  const stats = fstatSync(0);
  if (isatty(0) || (stats.isCharacterDevice() && stats.rdev === statSync(devNull).rdev)) return undefined;
  // The files of /proc have content, but no size.
  const start = stats.isFile() && stats.size > 0 ? findOffset() : undefined;
  if (start === undefined) return pipeInput(process.stdin);
  return start < stats.size ? fileInput(start, stats) : undefined;
}
