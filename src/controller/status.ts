import { isDeepStrictEqual } from "node:util";
import type { Client } from "../kube/client.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Cache } from "./cache.ts";

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

/** Stamps each condition with the time at which its status last changed. */
export function stampConditions(
  previous: Condition[] | undefined,
  next: Omit<Condition, "lastTransitionTime">[],
  now: string,
): Condition[] {
  return next.map((condition) => {
    const same = previous?.find(({ type, status }) => type === condition.type && status === condition.status);
    return { ...condition, lastTransitionTime: same?.lastTransitionTime ?? now };
  });
}

/** Sets conditions, and keeps those of other types. */
export function mergeConditions(
  previous: Condition[] | undefined,
  next: Omit<Condition, "lastTransitionTime">[],
  now: string,
): Condition[] | undefined {
  const stamped = stampConditions(previous, next, now);
  const merged = new Map([...(previous ?? []), ...stamped].map((condition) => [condition.type, condition]));
  return merged.size > 0 ? [...merged.values()] : undefined;
}

/**
 * Replaces the status, if it differs. The write fails with 409 when `object` is out of date, so a status
 * worked out from a stale view never overwrites a newer one.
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
