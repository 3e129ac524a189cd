import type { Client } from "./client.ts";
import { lines } from "./lines.ts";
import type { KubeObject } from "./objects.ts";
import { pathOf, pods } from "./resources.ts";

export interface LogOptions {
  container?: string;
  follow?: boolean;
  tailLines?: number;
  signal?: AbortSignal;
}

/** A container's log, line by line. */
export async function* readLog(
  client: Client,
  pod: KubeObject,
  { signal, ...query }: LogOptions,
): AsyncGenerator<string> {
  const path = pathOf(pods, { ...pod.metadata, subresource: "log" });
  yield* lines(await client.transport.open({ path, query, signal, timeoutMs: 0 }));
}
