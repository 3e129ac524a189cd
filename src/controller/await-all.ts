/** Like `Promise.all`, but it rejects only once every promise has settled, so that no request outlives its caller. */
export async function awaitAll<T extends readonly unknown[] | []>(
  steps: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}

/** Runs a request for each item, a few at a time, so that hundreds of them do not flood the API server. */
export async function inBatches<T>(items: T[], request: (item: T) => Promise<unknown>): Promise<void> {
  for (let start = 0; start < items.length; start += 32)
    await awaitAll(items.slice(start, start + 32).map(request));
}
