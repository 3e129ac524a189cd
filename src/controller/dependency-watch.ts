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
  readonly #watches = new Map<string, { signature: string; stop: AbortController }>();

  constructor(
    private readonly client: Client,
    private readonly wake: (key: string) => void,
  ) {}

  /** Replaces the dependencies that are watched for a key. An empty list stops its watches. */
  set(key: string, dependencies: Dependency[]): void {
    const signature = JSON.stringify(dependencies);
    if (this.#watches.get(key)?.signature === signature) return;
    this.#watches.get(key)?.stop.abort();
    this.#watches.delete(key);
    if (dependencies.length === 0) return;
    const stop = new AbortController();
    this.#watches.set(key, { signature, stop });
    for (const dependency of dependencies) void this.#follow(key, dependency, stop.signal);
  }

  close(): void {
    for (const key of this.#watches.keys()) this.set(key, []);
  }

  async #follow(key: string, { kind, ...selection }: Dependency, signal: AbortSignal): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const wakeKey = (): void => {
      timer = undefined;
      this.wake(key);
    };
    for await (const event of watch(this.client, kind, { ...selection, metadataOnly: true, signal })) {
      if (event.type !== "failed") timer ??= setTimeout(wakeKey, debounceMs);
    }
    clearTimeout(timer);
  }
}
