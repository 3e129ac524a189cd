import { createHash } from "node:crypto";
import { contentOf, type Entry } from "../protocol/tree.ts";

/** The digests by which a job's record names its inputs. */

export function digestOfValue(value: unknown): string {
  return `sha256:${createHash("sha256").update(JSON.stringify(value)).digest("hex")}`;
}

/** The digest of an upload: its paths and their content, but not their times or modes, nor the way that they travelled. */
export function digestOfTree(tree: Map<string, Entry>): string {
  return digestOfValue([...tree.keys()].sort().map((path) => [path, contentOf(tree.get(path))]));
}

/** Passes bytes on, and gives their digest once all have been read. */
export async function* digesting(
  pieces: AsyncIterable<Uint8Array>,
  onDigest: (digest: string) => void,
): AsyncGenerator<Uint8Array> {
  const hash = createHash("sha256");
  for await (const piece of pieces) {
    hash.update(piece);
    yield piece;
  }
  onDigest(`sha256:${hash.digest("hex")}`);
}
