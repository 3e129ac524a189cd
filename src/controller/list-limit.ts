/**
 * The API server's time for a list such as a container's `env` grows faster than its length. It goes on
 * working after the request has timed out, so a child with a longer list would slow the cluster with every retry.
 */
export const maximumListLength = 10_000;

/** The dotted path of the first list in `value` that is too long, if there is one. */
export function findLongList(value: unknown): string | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  for (const [field, child] of Object.entries(value)) {
    if (Array.isArray(child) && child.length > maximumListLength) return field;
    const path = findLongList(child);
    if (path) return `${field}.${path}`;
  }
  return undefined;
}
