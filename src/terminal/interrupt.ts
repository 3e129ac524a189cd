import { once, setMaxListeners } from "node:events";

const interrupted = new AbortController();
// One command may wait for any number of objects at once.
setMaxListeners(0, interrupted.signal);
let isInterruptible = false;

/**
 * Stops the command with this exit code. If the command has called `interruptSignal`, that signal aborts so
 * that it can clean up. Otherwise the process exits at once.
 */
export function interrupt(exitCode: number): void {
  if (!isInterruptible) process.exit(exitCode);
  interrupted.abort(exitCode);
}

/**
 * Returns a signal that aborts on the first Ctrl-C or SIGTERM, with an exit code as its reason. A second
 * Ctrl-C or SIGTERM ends the process.
 */
export function interruptSignal(): AbortSignal {
  const stop = (): void => {
    process.off("SIGINT", stop).off("SIGTERM", stop);
    interrupt(130);
  };
  if (!isInterruptible) process.on("SIGINT", stop).on("SIGTERM", stop);
  isInterruptible = true;
  return interrupted.signal;
}

/** Waits for `work`, but no longer than until the command is interrupted. */
export async function unlessInterrupted(work: Promise<unknown>): Promise<void> {
  if (!interrupted.signal.aborted) await Promise.race([work, once(interrupted.signal, "abort")]);
}
