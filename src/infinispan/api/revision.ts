import { createHash } from "node:crypto";
import type { ConfigMap } from "../../kube/objects.ts";
import type { StoredBatch } from "./batch.ts";

/**
 * A digest of all that decides what a run does. It is made from the spec as the API server holds it, with its keys in
 * order, so that it stays the same from one version of Muster to the next.
 */
export function revisionOf({ spec }: StoredBatch, script: ConfigMap | undefined): string {
  const work = { ...spec, repeat: undefined, suspend: undefined, rerunOnChange: undefined };
  return createHash("sha256")
    .update(JSON.stringify([work, script?.data, script?.binaryData]))
    .digest("hex")
    .slice(0, 16);
}
