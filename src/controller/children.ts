import type { Client, Selection } from "../kube/client.ts";
import { ApiError, hasStatus, ignoring } from "../kube/errors.ts";
import { type KubeObject, keyOf } from "../kube/objects.ts";
import { configMaps, type Resource, secrets } from "../kube/resources.ts";
import { BlockedError } from "./blocked.ts";
import type { Cache } from "./cache.ts";
import { dependencyOn } from "./dependency-watch.ts";
import { describeOwner, isOwnedBy, recordFinalizer } from "./ownership.ts";

/** An object to create for an owner. */
export interface Child<T extends KubeObject = KubeObject> {
  kind: Resource<T>;
  object: T;
  /** Set if the operator has no right to watch this kind, so that a conflict over the name is polled instead. */
  isUnwatchable?: boolean;
  /** What the user should do if the cluster does not serve this kind. */
  installHint?: string;
  /** Set if a user wrote the child's fields. The API server then refuses an unknown field instead of dropping it. */
  isStrict?: boolean;
}

/** The `BlockedError` for a child that the API server has refused, or else the error as it is. */
export function explainRefusal(
  { kind, object: { metadata }, installHint, isStrict }: Child,
  error: unknown,
): unknown {
  if (!(error instanceof ApiError)) return error;
  if (error.status === 422 || error.status === 413 || (isStrict && error.status === 400))
    return new BlockedError("InvalidSpec", error.message.slice(0, 2000));
  if (error.status >= 500 && !/webhook/.test(error.message)) return error;
  const cause =
    error.status === 404 && installHint
      ? `the cluster does not serve ${kind.apiVersion}; ${installHint}`
      : error.message;
  return new BlockedError(
    "CreateRefused",
    `the ${kind.kind} ${metadata.name} was refused: ${cause.slice(0, 2000)}`,
  );
}

/**
 * The API server's time to process a list such as a container's `env` grows faster than its length. It goes on working
 * after the request has timed out, so a child with a longer list would slow the cluster with every retry.
 */
const maximumListLength = 10_000;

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

function nameConflict({ kind, isUnwatchable }: Child, holder: KubeObject, owner: KubeObject): BlockedError {
  const state = holder.metadata.deletionTimestamp
    ? "is still being deleted"
    : `belongs to ${describeOwner(holder, owner)}`;
  const { namespace, name } = holder.metadata;
  const dependency = isUnwatchable ? undefined : dependencyOn(kind, namespace, name);
  return new BlockedError("NameConflict", `the ${kind.kind} ${name} ${state}`, { holder, dependency });
}

/** Creates a child, or finds that an earlier pass did. It throws a `BlockedError` if the child cannot be made. */
export async function createChild<T extends KubeObject>(
  client: Client,
  owner: KubeObject,
  child: Child<T>,
  answer?: Selection,
): Promise<T> {
  const { kind, object } = child;
  const longList = findLongList(object);
  if (longList)
    throw new BlockedError(
      "InvalidSpec",
      `the ${kind.kind} ${object.metadata.name} would have more than ${maximumListLength} entries in ${longList}`,
    );
  try {
    return await client.create(
      kind,
      object,
      { fieldValidation: child.isStrict ? "Strict" : undefined },
      answer,
    );
  } catch (error) {
    if (!hasStatus(error, 409)) throw explainRefusal(child, error);
    // The operator may not read Secrets. A Secret's name includes its owner's UID, so one that exists is ours.
    if (kind.kind === secrets.kind) return object;
    const holder = await client.get(kind, object.metadata);
    if (!holder) throw error;
    if (isOwnedBy(holder, owner)) return holder;
    throw nameConflict(child, holder, owner);
  }
}

/**
 * Stops any later pod from running an owner's work again. A pod runs only if `key` in its ConfigMap holds its
 * owner's UID, and this function overwrites that key. A Job controller whose cache is behind, as after a
 * restart of the API server, can create pods for work that has ended. Overwriting the key only narrows that
 * window, so a failure is ignored.
 */
export async function revokeScripts(
  client: Client,
  { metadata }: KubeObject,
  name: string,
  key: string,
): Promise<void> {
  const patch = [
    { op: "test", path: `/data/${key}`, value: metadata.uid },
    { op: "replace", path: `/data/${key}`, value: "ended" },
  ];
  await client
    .patch(configMaps, { namespace: metadata.namespace, name }, patch, { metadataOnly: true })
    .catch(() => undefined);
}

/** The cached child with this name, if it belongs to this owner. */
export function ownChild<T extends KubeObject>(
  cache: Cache<T>,
  owner: KubeObject,
  name: string,
): T | undefined {
  const child = cache.get(keyOf({ metadata: { ...owner.metadata, name } }));
  return child && isOwnedBy(child, owner) ? child : undefined;
}

/** As `ownChild`, but asks the API server if the cache lacks the child. Use it where a missing child is a final failure. */
export async function findChild<T extends KubeObject>(
  client: Client,
  cache: Cache<T>,
  owner: KubeObject,
  name: string,
): Promise<T | undefined> {
  const child = ownChild(cache, owner, name) ?? (await client.get(cache.kind, { ...owner.metadata, name }));
  return child && isOwnedBy(child, owner) ? child : undefined;
}

/**
 * Removes a finalizer from an object if it has it, and updates the cache. An object that is gone is no error.
 */
export async function removeFinalizer<T extends KubeObject>(
  client: Client,
  cache: Cache<T>,
  { metadata }: T,
  finalizer: string,
): Promise<void> {
  const position = metadata.finalizers?.indexOf(finalizer) ?? -1;
  if (position < 0) return;
  const path = `/metadata/finalizers/${position}`;
  const patch = [
    { op: "test", path: "/metadata/uid", value: metadata.uid },
    { op: "test", path, value: finalizer },
    { op: "remove", path },
  ];
  const released = await client.patch(cache.kind, metadata, patch).catch(ignoring(404));
  if (released) cache.remember(released);
}

/** Removes `recordFinalizer` from a child, unless it belongs to `unrecordedBy`, an owner that has yet to record it. */
export async function releaseChild<T extends KubeObject>(
  client: Client,
  cache: Cache<T>,
  child: T,
  unrecordedBy: KubeObject | undefined,
): Promise<void> {
  if (unrecordedBy && isOwnedBy(child, unrecordedBy) && !unrecordedBy.metadata.deletionTimestamp) return;
  await removeFinalizer(client, cache, child, recordFinalizer);
}
