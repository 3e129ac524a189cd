import { once } from "node:events";
import http from "node:http";
import { messageOf } from "../kube/errors.ts";
import type { Metrics } from "./metrics.ts";

export interface ListenAddress {
  /** The address to bind. The server listens on every address if it is unset. */
  host?: string;
  port: number;
}

/**
 * Serves the probes and the metrics. `whyNotReady` gives the reason for failing `/readyz`, if there is one.
 */
export async function serveEndpoints(
  address: ListenAddress,
  metrics: Metrics,
  whyNotReady: () => string | undefined,
): Promise<http.Server> {
  const answer = async (path: string): Promise<[number, string]> => {
    if (path === "/metrics") return [200, await metrics.text()];
    if (path !== "/healthz" && path !== "/readyz") return [404, "try /healthz, /readyz or /metrics\n"];
    const reason = path === "/readyz" ? whyNotReady() : undefined;
    return [reason ? 503 : 200, `${reason ?? "ok"}\n`];
  };
  const server = http.createServer(({ url = "" }, response) => {
    void answer(url.replace(/\?.*/, "")).then(([status, body]) =>
      response.writeHead(status, { "Content-Type": metrics.registry.contentType }).end(body),
    );
  });
  await once(server.listen(address), "listening").catch((cause: unknown) => {
    throw new Error(`--listen: ${messageOf(cause)}`, { cause });
  });
  return server;
}
