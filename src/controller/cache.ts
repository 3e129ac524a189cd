import type { Client, Selection } from "../kube/client.ts";
import { isTransient, messageOf } from "../kube/errors.ts";
import { type KubeObject, keyOf } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { type WatchEvent, watch } from "../kube/watch.ts";
import type { Logger } from "./log.ts";

export interface CacheOptions<T> extends Selection {
  /** The key of the object that this one belongs to. */
  ownerKey: (object: T) => string;
  /** Called with the owner's key whenever the watch brings news of an object. */
  onChange: (ownerKey: string) => void;
  /** Called, besides, with each object that the news is about. */
  onSeen?: (object: T) => void;
  /** Called, besides, with each object that has gone. */
  onDelete?: (object: T) => void;
  trim?: (object: T) => T;
}

function versionOf(object: KubeObject | undefined): bigint {
  return BigInt(object?.metadata.resourceVersion ?? 0);
}

/**
 * The watched objects of one kind, indexed by owner. It reads its own writes: what the server returned
 * from a write is held until the watch catches up, so that a pass never repeats the last one's work.
 * That relies on the resource versions of one kind being ordered integers.
 */
export class Cache<T extends KubeObject> {
  readonly #objects = new Map<string, T>();
  readonly #byOwner = new Map<string, Map<string, T>>();
  #version = 0n;

  constructor(
    readonly kind: Resource<T>,
    private readonly options: CacheOptions<T>,
  ) {}

  /** Whether it holds only metadata, so that a write need ask for no more. */
  get metadataOnly(): boolean {
    return !!this.options.metadataOnly;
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
   * Resolves once the first snapshot is in, and follows changes until the signal aborts. Only a refusal
   * before that snapshot rejects: other failures are logged and retried.
   */
  start(client: Client, log: Logger, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      let synced = false;
      const follow = async (): Promise<void> => {
        for await (const event of watch(client, this.kind, { ...this.options, signal, trim: this.#trim })) {
          if (event.type !== "failed") {
            this.accept(event);
            synced = true;
            resolve();
          } else if (synced || isTransient(event.error))
            log.warn({ kind: this.kind.kind, error: messageOf(event.error) }, "watch failed");
          else throw event.error;
        }
      };
      follow().then(resolve, reject);
    });
  }

  /** Takes in the server's answer to a write. */
  remember(written: T): T {
    // At or below the watch's version, the watch has already told us this, or of its deletion.
    const version = versionOf(written);
    if (version > this.#version && version > versionOf(this.get(keyOf(written)))) {
      this.#put(this.#trim(written));
    }
    return written;
  }

  accept(event: Exclude<WatchEvent<T>, { type: "failed" }>): void {
    const version = BigInt(event.version);
    // History only runs backwards when the server was restored, and then our writes are gone too.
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
    this.#announce([...replaced, ...arrived]);
  }

  #announce(objects: T[]): void {
    const { ownerKey, onChange, onSeen } = this.options;
    for (const owner of new Set(objects.map(ownerKey))) onChange(owner);
    if (onSeen) objects.forEach(onSeen);
  }

  readonly #trim = (object: T): T => {
    const lean = this.options.metadataOnly ? ({ metadata: object.metadata } as T) : object;
    const metadata = { ...lean.metadata, managedFields: undefined };
    return this.options.trim?.({ ...lean, metadata }) ?? { ...lean, metadata };
  };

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
