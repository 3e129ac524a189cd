/** Like `Promise.all`, but it rejects only once every promise has settled, so that no request outlives its caller. */
export async function awaitAll<T extends readonly unknown[] | []>(
  steps: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}
