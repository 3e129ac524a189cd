import type { Client, Selection } from "../kube/client.ts";
import { ApiError, hasStatus, ignoring } from "../kube/errors.ts";
import { type KubeObject, keyOf } from "../kube/objects.ts";
import { configMaps, type Resource, secrets } from "../kube/resources.ts";
import type { Cache } from "./cache.ts";
import { isOwnedBy } from "./ownership.ts";

/**
 * Holds a child that must run only once until its owner's status records it, so that there is no moment
 * at which it could run, be deleted, and leave no trace.
 */
export const recordFinalizer = "muster/unrecorded";

/** A child cannot be made, for a reason that belongs in status. */
export class BlockedError extends Error {
  constructor(
    readonly reason: "NameConflict" | "CreateRefused" | "InvalidSpec",
    message: string,
    readonly holder?: KubeObject,
  ) {
    super(message);
  }
}

function refusal(kind: Resource, { metadata }: KubeObject, error: unknown): unknown {
  if (!(error instanceof ApiError)) return error;
  if (error.status === 422 || error.status === 413)
    return new BlockedError("InvalidSpec", error.message.slice(0, 2000));
  if (error.status >= 500 && !/webhook/.test(error.message)) return error;
  const isUnserved = error.status === 404 && kind.kind === "PodGroup";
  const cause = isUnserved
    ? `the cluster does not serve ${kind.apiVersion}; install that scheduler`
    : error.message;
  return new BlockedError(
    "CreateRefused",
    `the ${kind.kind} ${metadata.name} was refused: ${cause.slice(0, 2000)}`,
  );
}

function nameConflict(kind: Resource, holder: KubeObject): BlockedError {
  const state = holder.metadata.deletionTimestamp ? "is still being deleted" : "belongs to something else";
  return new BlockedError("NameConflict", `the ${kind.kind} ${holder.metadata.name} ${state}`, holder);
}

/** Creates a child, or finds that an earlier pass did. */
export async function createChild<T extends KubeObject>(
  client: Client,
  owner: KubeObject,
  { kind, object }: { kind: Resource<T>; object: T },
  answer?: Selection,
): Promise<T> {
  try {
    return await client.create(kind, object, {}, answer);
  } catch (error) {
    if (!hasStatus(error, 409)) throw refusal(kind, object, error);
    // A Secret is never read. Its name holds its owner's UID instead.
    if (kind.kind === secrets.kind) return object;
    const holder = await client.get(kind, object.metadata);
    if (!holder) throw error;
    if (isOwnedBy(holder, owner)) return holder;
    throw nameConflict(kind, holder);
  }
}

/**
 * A pod runs its work only if a key of its ConfigMap holds its owner's UID. This takes that away, since a Job
 * controller whose cache is behind, as after a restart of the API server, can make pods for work that has ended.
 * It narrows a window that it cannot close, so a failure is let pass.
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

export function ownChild<T extends KubeObject>(
  cache: Cache<T>,
  owner: KubeObject,
  name: string,
): T | undefined {
  const child = cache.get(keyOf({ metadata: { ...owner.metadata, name } }));
  return child && isOwnedBy(child, owner) ? child : undefined;
}

/** The same, but asked of the server when the cache lacks it, for a child whose loss is final. */
export async function findChild<T extends KubeObject>(
  client: Client,
  cache: Cache<T>,
  owner: KubeObject,
  name: string,
): Promise<T | undefined> {
  const child = ownChild(cache, owner, name) ?? (await client.get(cache.kind, { ...owner.metadata, name }));
  return child && isOwnedBy(child, owner) ? child : undefined;
}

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

/** Removes `recordFinalizer`, unless the child's owner is there and has yet to record it. */
export async function releaseChild<T extends KubeObject>(
  client: Client,
  cache: Cache<T>,
  child: T | undefined,
  unaware: KubeObject | undefined,
): Promise<void> {
  if (!child || (unaware && isOwnedBy(child, unaware) && !unaware.metadata.deletionTimestamp)) return;
  await removeFinalizer(client, cache, child, recordFinalizer);
}
