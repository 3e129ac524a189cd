import type { Client, Selection } from "../kube/client.ts";
import type { Resource } from "../kube/resources.ts";
import { watch } from "../kube/watch.ts";

/** A selection of objects that a waiting object does not own, and whose change may end its wait. */
export interface Dependency extends Selection {
  kind: Resource;
}

export function dependencyOn(kind: Resource, namespace: string | undefined, name: string): Dependency {
  return { kind, namespace, fieldSelector: `metadata.name=${name}` };
}

/**
 * How long changes are merged. A pass reads its dependencies from the API server, so a burst of changes
 * should cause only one pass.
 */
const debounceMs = 250;

/**
 * Watches the dependencies of each waiting object, and wakes the object's key when one changes. The watches
 * last only as long as the wait, and cache nothing. Each also wakes its key once when it starts, so that no
 * change between the pass's read and the start of the watch is missed. A kind that is not served yet is
 * retried until it is.
 */
export class DependencyWatch {
  /** By each dependency as JSON. All the points of a sweep may wait for the same object, and they share one watch. */
  readonly #watches = new Map<string, { keys: Set<string>; stop: AbortController }>();
  readonly #signatures = new Map<string, string[]>();

  constructor(
    private readonly client: Client,
    private readonly wake: (key: string) => void,
  ) {}

  /** Replaces the dependencies that are watched for a key. An empty list stops its watches. */
  set(key: string, dependencies: Dependency[]): void {
    const wanted = new Map(dependencies.map((dependency) => [JSON.stringify(dependency), dependency]));
    for (const signature of this.#signatures.get(key) ?? [])
      if (!wanted.has(signature)) this.#leave(key, signature);
    for (const [signature, dependency] of wanted) this.#join(key, signature, dependency);
    if (wanted.size > 0) this.#signatures.set(key, [...wanted.keys()]);
    else this.#signatures.delete(key);
  }

  close(): void {
    for (const key of this.#signatures.keys()) this.set(key, []);
  }

  #join(key: string, signature: string, dependency: Dependency): void {
    const running = this.#watches.get(signature);
    if (running?.keys.has(key)) return;
    if (running) {
      running.keys.add(key);
      setTimeout(() => running.keys.has(key) && this.wake(key), debounceMs).unref();
      return;
    }
    const started = { keys: new Set([key]), stop: new AbortController() };
    this.#watches.set(signature, started);
    void this.#follow(started.keys, dependency, started.stop.signal);
  }

  #leave(key: string, signature: string): void {
    const { keys, stop } = this.#watches.get(signature)!;
    keys.delete(key);
    if (keys.size > 0) return;
    stop.abort();
    this.#watches.delete(signature);
  }

  async #follow(keys: Set<string>, { kind, ...selection }: Dependency, signal: AbortSignal): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const wakeKeys = (): void => {
      timer = undefined;
      for (const key of keys) this.wake(key);
    };
    for await (const event of watch(this.client, kind, { ...selection, metadataOnly: true, signal })) {
      if (event.type !== "failed") timer ??= setTimeout(wakeKeys, debounceMs);
    }
    clearTimeout(timer);
  }
}
