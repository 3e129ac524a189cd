/** Returns the milliseconds since the stopwatch was started. */
export type Stopwatch = () => number;

/**
 * Starts a stopwatch that never reports too little time. It takes the larger of two clocks, because the
 * monotonic clock stops while a machine sleeps, and the wall clock can be set back.
 */
export function startStopwatch(): Stopwatch {
  const [monotonic, wall] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - monotonic, Date.now() - wall);
}
