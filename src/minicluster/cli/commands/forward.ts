import type { Socket } from "node:net";
import type { Services } from "../../../commands.ts";
import { pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import type { Pod } from "../../../kube/objects.ts";
import { forwardConnection } from "../../../kube/port-forward.ts";
import { isAllowed } from "../../../kube/rbac.ts";
import { explain, InputError } from "../../../terminal/errors.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import type { ConnectionFlags } from "../../../terminal/options.ts";
import { print, printStderr } from "../../../terminal/terminal.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { type Destination, watchDestination } from "./forward/destination.ts";
import { listen, loopback, parsePorts } from "./forward/ports.ts";

const pollMs = 250;
/** A browser makes many connections, which all fail alike. A message is not repeated within this time. */
const repeatMs = 10_000;

/** Sends each local connection to the rank's present pod. A connection waits while there is none. */
class Forwarder {
  /** The pod of each connection that has one. */
  readonly #carried = new Map<Socket, Pod>();
  readonly #saidAt = new Map<string, number>();

  constructor(
    private readonly client: Client,
    private readonly destination: () => Destination,
  ) {}

  async carry(local: Socket, port: number): Promise<void> {
    local.on("error", () => undefined).on("close", () => this.#carried.delete(local));
    let destination: Destination;
    while ((destination = this.destination()).state === "awaited" && !local.destroyed) await pause(pollMs);
    if (destination.state !== "up" || local.destroyed) return void local.destroy();
    const { pod } = destination;
    this.#carried.set(local, pod);
    const problem = await forwardConnection(this.client, pod, port, local).catch((error: unknown) => {
      local.destroy();
      return explain(error).message;
    });
    if (problem?.includes("connection refused"))
      this.#say(`nothing listens on port ${port} of pod ${pod.metadata.name} yet`);
    else if (problem)
      this.#say(`a connection to port ${port} of pod ${pod.metadata.name} failed: ${problem}`);
  }

  /** Cuts the connections to any other pod, whose node may never close them. */
  keepOnly(pod: Pod | undefined): void {
    for (const [local, { metadata }] of this.#carried)
      if (metadata.uid !== pod?.metadata.uid) local.resetAndDestroy();
  }

  #say(message: string): void {
    for (const [said, at] of this.#saidAt) if (Date.now() > at + repeatMs) this.#saidAt.delete(said);
    if (this.#saidAt.has(message)) return;
    this.#saidAt.set(message, Date.now());
    printStderr(`muster: ${message}`);
  }
}

/** A trial connection would show this too, but some servers, such as debuggers, take only one. */
async function checkRight(client: Client, { metadata: { namespace } }: StoredMiniCluster): Promise<void> {
  if (await isAllowed(client, { namespace, verb: "get", resource: "pods", subresource: "portforward" }))
    return;
  throw new Error(
    `you may not forward ports in the namespace ${namespace}; ask the cluster's administrator for get and create on pods/portforward`,
  );
}

function checkRank(cluster: StoredMiniCluster, rank: number): void {
  const { size, maxSize = 0 } = storedSpecOf(cluster);
  const last = Math.max(size, maxSize, cluster.status?.maximumSize ?? 0) - 1;
  if (rank > last) throw new InputError(`${cluster.metadata.name} has no rank ${rank}; its last is ${last}`);
}

export async function forward(
  services: Services,
  target: string,
  words: string[],
  flags: ConnectionFlags & { rank?: number },
): Promise<void> {
  const { rank = 0 } = flags;
  const pairs = words.map(parsePorts);
  const { client, object } = await services.find(miniClusters, target, flags);
  checkRank(object, rank);
  await checkRight(client, object);
  const signal = interruptSignal();
  const destination = await watchDestination(client, object, rank, signal);
  let now = destination();
  if (now.state === "over" && !signal.aborted) throw new Error(now.why);
  const forwarder = new Forwarder(client, destination);
  const ports = await Promise.all(
    pairs.map((pair) => listen(pair, (local) => void forwarder.carry(local, pair.remote))),
  );
  for (const [at, { remote }] of pairs.entries())
    print(`Forwarding from ${loopback}:${ports[at]} -> ${remote}`);
  for (let shown = ""; now.state !== "over" && !signal.aborted; now = destination()) {
    const pod = now.state === "up" ? now.pod : undefined;
    forwarder.keepOnly(pod);
    const line =
      now.state === "up"
        ? `connections go to pod ${now.pod.metadata.name}`
        : `waiting for the pod of rank ${rank} (${now.why})`;
    if (line !== shown) printStderr(`muster: ${(shown = line)}`);
    await pause(pollMs, signal);
  }
  if (signal.aborted) process.exitCode = signal.reason as number;
  else if (now.state === "over") printStderr(`muster: ${now.why}`);
}
