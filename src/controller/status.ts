import { isDeepStrictEqual } from "node:util";
import type { Client } from "../kube/client.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Cache } from "./cache.ts";

/**
 * Replaces the status if it differs, and resolves with whether it did. The write fails with 409 when `object`
 * is out of date, so a status computed from a stale cache never overwrites a newer one.
 */
export async function writeStatus<T extends KubeObject & { status?: object }>(
  client: Client,
  cache: Cache<T>,
  object: T,
  status: NonNullable<T["status"]>,
): Promise<boolean> {
  const sent = JSON.parse(JSON.stringify(status)) as object;
  if (isDeepStrictEqual(sent, object.status)) return false;
  const patch = [
    { op: "replace", path: "/metadata/resourceVersion", value: object.metadata.resourceVersion },
    { op: "add", path: "/status", value: status },
  ];
  const target = { ...object.metadata, subresource: "status" };
  const { metadata } = await client.patch(cache.kind, target, patch, { metadataOnly: true });
  cache.remember({ ...object, metadata, status: sent });
  return true;
}
