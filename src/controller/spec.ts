import { BlockedError } from "./blocked.ts";

/** The result of parsing a stored spec with this version's schema. */
export type ParsedSpec<Spec> =
  | { state: "valid"; value: Spec }
  /** The spec has fields or values that only a newer CRD knows. `value` lacks them, so it serves only to follow work. */
  | { state: "newer"; value: Spec; message: string }
  | { state: "invalid"; message: string };

/**
 * Returns the spec to start work from. It throws a `BlockedError` if the spec is invalid or newer, and the
 * loop then reports why.
 */
export function specToStart<Spec>(spec: ParsedSpec<Spec>): Spec {
  if (spec.state === "valid") return spec.value;
  throw new BlockedError(spec.state === "newer" ? "OperatorOutdated" : "InvalidSpec", spec.message);
}

/**
 * Returns the spec for following or showing work that has started. Unlike `specToStart`, it accepts a newer
 * spec.
 */
export function specToFollow<Spec>(spec: ParsedSpec<Spec>): Spec {
  // Only a change of CRD can make a spec invalid later, and that is no reason to fail work that is running.
  if (spec.state === "invalid") throw new Error(`the spec has become invalid: ${spec.message}`);
  return spec.value;
}
