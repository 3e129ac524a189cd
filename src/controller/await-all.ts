/** Like `Promise.all`, but it fails only once all have ended, so that no step outlives its caller. */
export async function awaitAll<T extends readonly unknown[] | []>(
  steps: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}
