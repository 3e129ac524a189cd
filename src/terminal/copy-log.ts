import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus, messageOf } from "../kube/errors.ts";
import { LogCursor } from "../kube/logs.ts";
import type { Pod } from "../kube/objects.ts";
import { pods } from "../kube/resources.ts";
import { printStderr } from "./terminal.ts";

export interface Sink {
  signal: AbortSignal;
  write: (line: Buffer) => void;
}

const retries = 12;

/**
 * Copies one container's log to its end, and resumes if the connection drops. Resolves with whether all of it
 * was copied.
 */
export async function copyLog(
  client: Client,
  pod: Pod,
  container: string,
  { signal, write }: Sink,
): Promise<boolean> {
  const cursor = new LogCursor(client, pod, { container, signal });
  let hasFollowed = false;
  /**
   * Copies the new lines, and resolves with whether the log is at its end. A followed log can close before
   * its last lines, so it is read once more after the container ends.
   */
  const copyMore = async (): Promise<boolean> => {
    const now = await client.get(pods, pod.metadata);
    if (!now || now.metadata.uid !== pod.metadata.uid) return true;
    const isRunning = !!now.status?.containerStatuses?.some(
      ({ name, state }) => name === container && state?.running,
    );
    for await (const line of cursor.read(isRunning)) write(line);
    hasFollowed = true;
    return !isRunning;
  };
  for (let failures = 0; !signal.aborted; await pause(100 + 250 * failures, signal)) {
    try {
      if (!(await copyMore())) failures = 0;
      else if (hasFollowed) return true;
      else break;
    } catch (error) {
      if (signal.aborted || (!hasStatus(error, 403) && ++failures <= retries)) continue;
      printStderr(`muster: the log of ${pod.metadata.name} cannot be read: ${messageOf(error)}`);
      return false;
    }
  }
  if (!signal.aborted) printStderr(`muster: ${pod.metadata.name} was deleted before its log could be read`);
  return false;
}
