import { text } from "node:stream/consumers";
import WebSocket from "ws";
import type { Client } from "./client.ts";
import type { RequestAuth } from "./credentials.ts";
import { ApiError, ConnectionError } from "./errors.ts";
import type { KubeObject } from "./objects.ts";
import { pathOf, pods } from "./resources.ts";
import type { Query } from "./transport.ts";

export interface PodSocketRequest {
  subresource: "exec" | "portforward";
  query: Query;
  /** The version of Kubernetes' protocol in which the first byte of each message names a channel. */
  version: 4 | 5;
  auth: RequestAuth;
  /** Is called, before the socket closes, if it never opens. */
  onRefusal: (error: unknown) => void;
}

/** Begins to open a WebSocket to a pod, with the credentials and the proxy of any other request. */
export function podSocket(client: Client, pod: KubeObject, request: PodSocketRequest): WebSocket {
  const { subresource, query, version, auth, onRefusal } = request;
  const url = client.transport.url(pathOf(pods, { ...pod.metadata, subresource }), query);
  client.transport.hooks.beforeWrite?.();
  const socket = new WebSocket(url, `v${version}.channel.k8s.io`, {
    ...auth,
    handshakeTimeout: 30_000,
    // Masking guards proxies that can read the connection. Under TLS none can, and a mask of zeros costs nothing.
    generateMask: url.protocol === "https:" ? (mask) => mask.fill(0) : undefined,
  });
  let opened = false;
  socket.on("open", () => (opened = true));
  socket.on("unexpected-response", (_request, response) => {
    void text(response)
      .then((body) => ApiError.fromResponse(response.statusCode ?? 0, body, response.headers["retry-after"]))
      .then(onRefusal, onRefusal)
      .finally(() => socket.terminate());
  });
  socket.on("error", (error) => {
    if (!opened) onRefusal(new ConnectionError(url.origin, error));
  });
  return socket;
}
