import type { Client } from "../../kube/client.ts";
import { type LogOptions, openLog } from "../../kube/logs.ts";
import type { Pod } from "../../kube/objects.ts";
import { printTail } from "../../terminal/last-lines.ts";
import { copyTo, printStderr } from "../../terminal/terminal.ts";
import { describeRotation, type LineCount, reportedLines } from "./missing.ts";
import { isRunning } from "./pod-agent.ts";
import { linesSoFar } from "./spool.ts";
import { countLines } from "./transcript.ts";

/** Passes a log on without the lines that match. */
async function* without(hidden: RegExp, log: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let rest = "";
  for await (const chunk of log) {
    const text = rest + chunk.toString("latin1");
    // The start of a line waits for its end, unless it is too long to be one that is hidden.
    const end = text.length - text.lastIndexOf("\n") > 4096 ? text.length : text.lastIndexOf("\n") + 1;
    rest = text.slice(end);
    yield Buffer.from(text.slice(0, end).replace(hidden, ""), "latin1");
  }
  yield Buffer.from(rest, "latin1");
}

/** Prints one container's log, and resolves with the number of lines that were read. */
export async function printLog(
  client: Client,
  pod: Pod,
  options: LogOptions,
  hidden?: RegExp,
): Promise<number> {
  // The last lines of a log are often hidden ones, so more are read.
  const tail = hidden && !options.follow ? options.tailLines : undefined;
  const log = await openLog(client, pod, {
    ...options,
    tailLines: tail ? 2 * tail + 500 : options.tailLines,
  });
  let read = 0;
  async function* counting(): AsyncGenerator<Buffer> {
    for await (const chunk of log as AsyncIterable<Buffer>) {
      read += countLines(chunk);
      yield chunk;
    }
  }
  await printTail(tail, (output) => copyTo(output, hidden ? without(hidden, counting()) : counting()));
  return read;
}

/** How many lines a lead has written. Ask before reading its log, which grows while the lead runs. */
async function linesWritten(client: Client, pod: Pod): Promise<LineCount> {
  if (!isRunning(pod)) return reportedLines(pod);
  return { lines: (await linesSoFar(client, pod)) ?? 0, isExact: false };
}

/** Prints a lead's log, and says if the kubelet has dropped some of it. */
export async function printLeadLog(
  client: Client,
  pod: Pod,
  options: LogOptions,
  hidden?: RegExp,
): Promise<void> {
  const written = await linesWritten(client, pod);
  const read = await printLog(client, pod, options, hidden);
  const rotation =
    read < (options.tailLines ?? Number.POSITIVE_INFINITY) && describeRotation(pod, written, read);
  if (rotation) printStderr(`muster: ${rotation}`);
}
