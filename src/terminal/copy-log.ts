import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus, messageOf } from "../kube/errors.ts";
import { LogCursor } from "../kube/logs.ts";
import type { Pod } from "../kube/objects.ts";
import { pods } from "../kube/resources.ts";
import { printStderr } from "./terminal.ts";

export interface Sink {
  signal: AbortSignal;
  /** Takes one line. If it returns a promise, the next line waits for that. */
  write: (line: Buffer) => Promise<void> | void;
  /** Is called before the first line is written, and may move the cursor past lines that are not wanted. */
  seek?: (cursor: LogCursor) => Promise<void>;
}

/** The pod as it was when its whole log had been read, or else the reason why that could not be done. */
export type LogEnd = { pod: Pod; problem?: undefined } | { pod?: undefined; problem: string };

const retries = 12;

/** Reads one container's log to its end, and resumes if the connection drops. */
export async function readLog(
  client: Client,
  pod: Pod,
  container: string,
  { signal, write, seek }: Sink,
): Promise<LogEnd> {
  const cursor = new LogCursor(client, pod, { container, signal });
  let hasSought = false;
  /** Copies the new lines. A followed log can close early, so it is read once more after the container ends. */
  const copyMore = async (): Promise<LogEnd | undefined> => {
    const now = await client.get(pods, pod.metadata);
    if (!now || now.metadata.uid !== pod.metadata.uid) return { problem: "the pod was deleted" };
    const isRunning = !!now.status?.containerStatuses?.some(
      ({ name, state }) => name === container && state?.running,
    );
    if (!hasSought) await seek?.(cursor);
    hasSought = true;
    for await (const line of cursor.read(isRunning)) {
      const written = write(line);
      if (written) await written;
    }
    return isRunning ? undefined : { pod: now };
  };
  for (let failures = 0; !signal.aborted; await pause(100 + 250 * failures, signal)) {
    try {
      const end = await copyMore();
      if (end) return end;
      failures = 0;
    } catch (error) {
      if (!signal.aborted && (hasStatus(error, 403) || ++failures > retries))
        return { problem: messageOf(error) };
    }
  }
  return { problem: messageOf(signal.reason) };
}

/** Like `readLog`, but it prints the problem, and resolves with whether all of the log was copied. */
export async function copyLog(client: Client, pod: Pod, container: string, sink: Sink): Promise<boolean> {
  const { problem } = await readLog(client, pod, container, sink);
  if (problem && !sink.signal.aborted)
    printStderr(`muster: the log of ${pod.metadata.name} cannot be read to its end: ${problem}`);
  return !problem;
}
