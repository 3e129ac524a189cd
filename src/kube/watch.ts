import { backoffMs, pause } from "./backoff.ts";
import { acceptHeader, type Client, type Selection } from "./client.ts";
import { ApiError, hasStatus } from "./errors.ts";
import { parseJson } from "./json.ts";
import type { KubeObject } from "./objects.ts";
import { pathOf, type Resource } from "./resources.ts";
import { lines } from "./transport.ts";

export type WatchEvent<T> =
  /** A whole snapshot, which replaces everything seen before. */
  | { type: "listed"; objects: T[]; version: string }
  | { type: "changed" | "deleted"; object: T; version: string }
  /** A request failed. The watch tries again after a pause. */
  | { type: "failed"; error: unknown };

export interface WatchOptions<T> extends Selection {
  signal: AbortSignal;
  /** Applied to each object as it arrives, to drop what need not stay in memory. */
  trim?: (object: T) => T;
  /** How long one watch request lasts. A connection that stalls is given up a fifth of this time later. */
  seconds?: number;
  /** Called whenever the server accepts a watch request, which shows that any earlier failure is over. */
  onOpen?: () => void;
}

type Frame<T> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: T }
  | { type: "ERROR"; object: { code: number; reason: string; message: string } };

async function snapshot<T extends KubeObject>(
  client: Client,
  kind: Resource<T>,
  options: WatchOptions<T>,
): Promise<{ objects: T[]; version: string }> {
  const objects: T[] = [];
  let version = "";
  for await (const page of client.pages(kind, options, options.signal)) {
    objects.push(...(options.trim ? page.items.map(options.trim) : page.items));
    version = page.metadata.resourceVersion;
  }
  return { objects, version };
}

async function* frames<T extends KubeObject>(
  client: Client,
  kind: Resource<T>,
  { namespace, labelSelector, fieldSelector, metadataOnly, signal, onOpen, seconds = 45 }: WatchOptions<T>,
  resourceVersion: string,
): AsyncGenerator<Exclude<Frame<T>, { type: "ERROR" }>> {
  const response = await client.transport.open({
    path: pathOf(kind, { namespace }),
    query: {
      watch: true,
      allowWatchBookmarks: true,
      timeoutSeconds: seconds,
      resourceVersion,
      labelSelector,
      fieldSelector,
    },
    headers: acceptHeader({ metadataOnly }),
    timeoutMs: seconds * 1200,
    signal,
  });
  onOpen?.();
  for await (const line of lines(response)) {
    const frame = parseJson(line) as Frame<T>;
    if (frame.type === "ERROR") {
      throw new ApiError(frame.object.code, frame.object.reason, frame.object.message);
    }
    yield frame;
  }
}

function eventsOf<T>(
  { type, object }: Exclude<Frame<T>, { type: "ERROR" }>,
  version: string,
  trim: (object: T) => T,
): WatchEvent<T>[] {
  if (type === "BOOKMARK") return [];
  return [{ type: type === "DELETED" ? "deleted" : "changed", object: trim(object), version }];
}

/**
 * Lists, then follows changes until the signal aborts. It resumes where it stopped after a cut, a stall
 * or a refusal, and lists afresh when the server no longer holds that point in its history.
 */
export async function* watch<T extends KubeObject>(
  client: Client,
  kind: Resource<T>,
  options: WatchOptions<T>,
): AsyncGenerator<WatchEvent<T>> {
  const { signal, trim = (object: T): T => object } = options;
  let version: string | undefined;
  let failures = 0;
  while (!signal.aborted) {
    const startedAt = Date.now();
    try {
      if (version === undefined) {
        const listed = await snapshot(client, kind, options);
        version = listed.version;
        yield { type: "listed", ...listed };
      }
      for await (const frame of frames(client, kind, options, version)) {
        failures = 0;
        const reached = frame.object.metadata.resourceVersion ?? "";
        // If `trim` throws, this change is lost, and only a new list can bring it back.
        version = undefined;
        yield* eventsOf(frame, reached, trim);
        version = reached;
      }
      // A watch that the server ends at once counts as a failure, so that the next one backs off.
      failures = Date.now() - startedAt < 500 ? failures + 1 : 0;
    } catch (error) {
      if (signal.aborted) return;
      failures++;
      // The server answers 504 when our version is ahead of its own, as after a restore.
      if (hasStatus(error, 410, 504)) version = undefined;
      if (!hasStatus(error, 410)) yield { type: "failed", error };
    }
    if (failures > 0) await pause(backoffMs(failures, 100, 10_000), signal);
  }
}

/** The last state of an object that has been deleted since it was read, if the API server's history still reaches back to then. */
export async function stateAtDeletion<T extends KubeObject>(
  client: Client,
  kind: Resource<T>,
  { metadata: { namespace, name, uid, resourceVersion } }: T,
  signal: AbortSignal,
): Promise<T | undefined> {
  if (!resourceVersion) return undefined;
  const options = { namespace, fieldSelector: `metadata.name=${name}`, signal, seconds: 5 };
  for await (const { type, object } of frames(client, kind, options, resourceVersion))
    if (type === "DELETED" && object.metadata.uid === uid) return object;
  return undefined;
}
