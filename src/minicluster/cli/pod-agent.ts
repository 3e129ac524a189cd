import { inflateRawSync } from "node:zlib";
import type { Client } from "../../kube/client.ts";
import type { Pod } from "../../kube/objects.ts";
import { pods } from "../../kube/resources.ts";
import { decodeBody, type Message } from "../../protocol/frames.ts";
import type { Compressed } from "../../protocol/output.ts";
import { messageReader } from "../../transfer/messages.ts";
import { labels, paths } from "../api/names.ts";
import { mainContainerStatus } from "../controller/status/ranks.ts";

/** The options of an exec that runs one of the agent's commands in a pod's main container. */
export function agentCommand(pod: Pod, ...args: string[]): { container: string; command: string[] } {
  return {
    container: pod.metadata.labels?.[labels.cluster] ?? "",
    command: ["/bin/sh", paths.agent, ...args],
  };
}

function messagesIn<T extends Message>({ sizes, bytes }: Compressed): T[] {
  // With room for more than the result, zlib needs only one buffer.
  const bodies = inflateRawSync(bytes, { chunkSize: sizes.reduce((sum, size) => sum + size, 64) });
  let end = 0;
  return sizes.map((size) => decodeBody<T>(bodies.subarray(end, (end += size))));
}

/** As `messageReader`, for what the agent sends through its bridge. */
export function bridgeReader<T extends Message>(): (data: Uint8Array) => T[] {
  const read = messageReader<Compressed>();
  return (data) => read(data).flatMap(messagesIn<T>);
}

export function isRunning(pod: Pod): boolean {
  return !!mainContainerStatus(pod)?.state?.running;
}

/** Whether a pod's main container still runs. It may, if the API server cannot be asked. */
export function mayBeRunning(client: Client, { metadata }: Pod): Promise<boolean> {
  return client.get(pods, metadata).then(
    (now) => !!now && now.metadata.uid === metadata.uid && isRunning(now),
    () => true,
  );
}
