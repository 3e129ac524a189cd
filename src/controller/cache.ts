import { backoffMs, pause } from "../kube/backoff.ts";
import type { Client, Selection } from "../kube/client.ts";
import { hasStatus, isTransient, messageOf } from "../kube/errors.ts";
import { type KubeObject, keyOf } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { type WatchEvent, watch } from "../kube/watch.ts";
import type { Logger } from "./environment.ts";

export interface CacheOptions<T> extends Selection {
  /** The key of the object that this one belongs to. */
  ownerKey(this: void, object: T): string;
  /** Called with the owner's key whenever an object is added, changed or deleted. */
  onChange: (ownerKey: string) => void;
  /** Called with each object that was added, changed or deleted. */
  onSeen?(this: void, object: T): void;
  /** Called with each object that was deleted. */
  onDelete?(this: void, object: T): void;
  /** Drops the parts of an object that need not stay in memory. */
  trim?(this: void, object: T): T;
  /** Set if the controller can do without these objects. The cache then stays empty if it may not watch them, or they are not served. */
  isOptional?: boolean;
}

/** An API server that has just restarted may refuse a request that it allowed before, for up to about this long. */
const restartMs = 60_000;

function versionOf(object: KubeObject | undefined): bigint {
  return BigInt(object?.metadata.resourceVersion ?? 0);
}

/**
 * The watched objects of one kind, indexed by owner. The cache reads its own writes: it holds the API
 * server's response to a write until the watch catches up, so that a pass never repeats the work of the one
 * before. That relies on the resource versions of one kind being ordered integers.
 */
export class Cache<T extends KubeObject> {
  readonly #objects = new Map<string, T>();
  readonly #byOwner = new Map<string, Map<string, T>>();
  #version = 0n;
  #failingSince?: number;
  /** Whether this is an optional cache that has stopped for good. */
  isAbandoned = false;

  constructor(
    readonly kind: Resource<T>,
    private readonly options: CacheOptions<T>,
  ) {}

  /** Whether the cache holds only metadata, so that a write needs only metadata in its response. */
  get metadataOnly(): boolean {
    return !!this.options.metadataOnly;
  }

  /** For how long the watch has been failing, during which the cache may be out of date. 0 while it works. */
  get staleMs(): number {
    return this.#failingSince === undefined ? 0 : performance.now() - this.#failingSince;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  all(): Iterable<T> {
    return this.#objects.values();
  }

  ownedBy(ownerKey: string): T[] {
    return [...(this.#byOwner.get(ownerKey)?.values() ?? [])];
  }

  /**
   * Resolves once the first snapshot is in, and follows changes until the signal aborts. It rejects only if the
   * API server refuses that first list. Any other failure is logged and retried, and shows in `staleMs`.
   */
  start(client: Client, log: Logger, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      let isFilled = false;

      const onFailure = (error: unknown): void => {
        const isLasting = !isFilled || this.staleMs > restartMs;
        this.isAbandoned = !!this.options.isOptional && hasStatus(error, 403, 404) && isLasting;
        if (this.isAbandoned) {
          this.#failingSince = undefined;
          return log.warn({ kind: this.kind.kind, error: messageOf(error) }, "going on without a watch");
        }
        if (!isFilled && !isTransient(error)) throw error;
        this.#failingSince ??= performance.now();
        log.warn({ kind: this.kind.kind, error: messageOf(error) }, "watch failed");
      };
      const onOpen = (): void => void (this.#failingSince = undefined);
      const follow = async (): Promise<void> => {
        const options = { ...this.options, signal, onOpen, trim: (object: T) => this.#trim(object) };
        for await (const event of watch(client, this.kind, options)) {
          if (event.type === "failed") onFailure(event.error);
          else {
            this.accept(event);
            isFilled = true;
            resolve();
          }
          if (this.isAbandoned) return;
        }
      };
      // An exception while an event is applied ends the watch, so a new watch starts from a full list.
      const keepFollowing = async (): Promise<void> => {
        for (
          let crashes = 1;
          !signal.aborted && !this.isAbandoned;
          await pause(backoffMs(crashes++, 100, 10_000), signal)
        )
          await follow().catch(onFailure);
      };
      keepFollowing().then(resolve, reject);
    });
  }

  /**
   * Stores the API server's response to a write, unless the cache has something newer. Returns that response.
   */
  remember(written: T): T {
    // If the watch has reached this version, it has already delivered the write, or the object's later
    // deletion.
    const version = versionOf(written);
    if (version > this.#version && version > versionOf(this.get(keyOf(written)))) {
      this.#put(this.#trim(written));
    }
    return written;
  }

  accept(event: Exclude<WatchEvent<T>, { type: "failed" }>): void {
    const version = BigInt(event.version);
    // Versions go backwards only when the API server was restored from a backup, which also undid the
    // remembered writes.
    const restored = version < this.#version;
    this.#version = version;
    const isAhead = (object: T | undefined): boolean => !restored && versionOf(object) > version;
    const listed = event.type === "listed";
    const known = listed ? this.#objects.values() : [this.get(keyOf(event.object))];
    const replaced = [...known].filter((object) => object !== undefined);
    const arrived = listed ? event.objects : [event.object];
    for (const object of replaced) if (!isAhead(object)) this.#remove(object);
    if (event.type !== "deleted") {
      for (const object of arrived) if (!this.#objects.has(keyOf(object))) this.#put(object);
    }
    for (const object of replaced) if (!this.#objects.has(keyOf(object))) this.options.onDelete?.(object);
    this.#notify([...replaced, ...arrived]);
  }

  #notify(objects: T[]): void {
    const { ownerKey, onChange, onSeen } = this.options;
    for (const owner of new Set(objects.map(ownerKey))) onChange(owner);
    if (onSeen) objects.forEach(onSeen);
  }

  #trim(object: T): T {
    const lean = this.options.metadataOnly ? ({ metadata: object.metadata } as T) : object;
    const metadata = { ...lean.metadata, managedFields: undefined };
    return this.options.trim?.({ ...lean, metadata }) ?? { ...lean, metadata };
  }

  #put(object: T): void {
    const key = keyOf(object);
    const previous = this.#objects.get(key);
    if (previous) this.#remove(previous);
    const owner = this.options.ownerKey(object);
    this.#objects.set(key, object);
    this.#byOwner.set(owner, (this.#byOwner.get(owner) ?? new Map<string, T>()).set(key, object));
  }

  #remove(object: T): void {
    const owner = this.options.ownerKey(object);
    const siblings = this.#byOwner.get(owner);
    this.#objects.delete(keyOf(object));
    siblings?.delete(keyOf(object));
    if (siblings?.size === 0) this.#byOwner.delete(owner);
  }
}
