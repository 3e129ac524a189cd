const interrupted = new AbortController();
let isInterruptible = false;

/** Stops the command. One that has things to tidy does that first. */
export function interrupt(exitCode: number): void {
  if (!isInterruptible) process.exit(exitCode);
  interrupted.abort(exitCode);
}

/** Aborts, with an exit code as its reason, on the first Ctrl-C or SIGTERM. A second one ends the process. */
export function interruptSignal(): AbortSignal {
  const stop = (): void => {
    process.off("SIGINT", stop).off("SIGTERM", stop);
    interrupt(130);
  };
  isInterruptible = true;
  process.on("SIGINT", stop).on("SIGTERM", stop);
  return interrupted.signal;
}
