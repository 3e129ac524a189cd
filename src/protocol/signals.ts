/** Linux's signals, which have the same numbers on amd64 and arm64. */
const names =
  `HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU
URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`
    .split(/\s/)
    .map((name) => `SIG${name}`);

/** The number of a signal such as `SIGTERM`. */
export function signalNumber(name: string): number {
  return names.indexOf(name) + 1;
}

/** The signal that an exit code above 128 stands for. */
export function signalOf(code: number): string | undefined {
  return names[code - 129];
}

export function describeExit(code: number): string {
  return signalOf(code) ? `was killed by ${signalOf(code)}` : `exited with ${code}`;
}
