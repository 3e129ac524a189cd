/** Gives the milliseconds since it was started. */
export type Stopwatch = () => number;

/** It never runs slow: the monotonic clock stands still while a machine sleeps, and the wall clock can be set back. */
export function startStopwatch(): Stopwatch {
  const [monotonic, wall] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - monotonic, Date.now() - wall);
}
