import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import type { BenchSandbox } from "./sandbox.ts";

/**
 * Runs `work` with a kubeconfig that leads through a relay, and resolves with the bytes that were sent to the API server.
 * The relay passes TCP on unread, so the count includes every request, every exec stream and the cost of TLS.
 */
export async function bytesSent(
  sandbox: BenchSandbox,
  work: (kubeconfig: string) => Promise<unknown>,
): Promise<number> {
  const { hostname, port } = sandbox.client.transport.credentials.server;
  let bytes = 0;
  const relay = createServer({ noDelay: true }, (socket) => {
    pipeline(socket, connect({ host: hostname, port: Number(port), noDelay: true }), socket, () => undefined);
    socket.on("data", ({ length }) => (bytes += length));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const server = `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  const config = JSON.parse(readFileSync(sandbox.status.kubeconfig, "utf8")) as {
    clusters: { cluster: object }[];
  };
  const clusters = config.clusters.map((entry) => ({ ...entry, cluster: { ...entry.cluster, server } }));
  const kubeconfig = join(sandbox.folder, "relay.kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify({ ...config, clusters }));
  await work(kubeconfig).finally(() => relay.close());
  return bytes;
}
