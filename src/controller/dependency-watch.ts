import type { Client, Selection } from "../kube/client.ts";
import type { Resource } from "../kube/resources.ts";
import { watch } from "../kube/watch.ts";

/** Objects that are not ours, whose change may end a wait. */
export interface Dependency extends Selection {
  kind: Resource;
}

export function dependencyOn(kind: Resource, namespace: string | undefined, name: string): Dependency {
  return { kind, namespace, fieldSelector: `metadata.name=${name}` };
}

/** A pass reads such objects afresh, so a burst of changes should make one pass. */
const debounceMs = 250;

/**
 * Narrow watches, which last only while a key waits and keep nothing. Each wakes its key once it has
 * begun, so that no change between the pass's reading and the watch is missed. A kind that is not served
 * yet is tried until it is.
 */
export class DependencyWatch {
  readonly #watches = new Map<string, { signature: string; stop: AbortController }>();

  constructor(
    private readonly client: Client,
    private readonly wake: (key: string) => void,
  ) {}

  /** Replaces what a key waits for. */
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
