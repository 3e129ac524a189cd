import { once } from "node:events";
import { writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

export function writeKubeconfig(file, cluster, user = {}, namespace = "default") {
  const config = {
    "current-context": "test",
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace } }],
  };
  writeFileSync(file, JSON.stringify(config));
  return file;
}

/**
 * Relays a loopback port to the real API server, as the user of `client`, and records each request.
 * `before` may change a request's body, or answer it itself and return true. `after` sees its status.
 */
export async function startProxy(client, kubeconfig) {
  const proxy = { requests: [], watches: new Set(), connections: 0, before: undefined, after: undefined };
  const server = http.createServer(async (incoming, response) => {
    const request = {
      method: incoming.method,
      url: incoming.url,
      body: await text(incoming).catch(() => ""),
    };
    request.isWatch = request.url.includes("watch=true");
    proxy.requests.push(request);
    if (await proxy.before?.(request, response)) return;
    const { agent, headers } = await client.transport.credentials.access();
    const { accept, "content-type": type = "application/json" } = incoming.headers;
    const outgoing = https.request(new URL(request.url, client.transport.credentials.server), {
      method: request.method,
      agent,
      headers: {
        ...headers,
        accept,
        "content-type": type,
        "content-length": Buffer.byteLength(request.body),
      },
    });
    outgoing.on("error", () => response.destroy()).end(request.body);
    outgoing.on("response", async (answer) => {
      request.status = answer.statusCode;
      await proxy.after?.(request);
      response
        .writeHead(answer.statusCode, { "content-type": answer.headers["content-type"] })
        .flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
      if (!request.isWatch) return;
      const watch = { cut: () => response.destroy(), stall: () => answer.unpipe(response) };
      proxy.watches.add(watch);
      response.on("close", () => {
        proxy.watches.delete(watch);
        outgoing.destroy();
      });
    });
  });
  server.on("connection", () => proxy.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(proxy, {
    kubeconfig: writeKubeconfig(kubeconfig, { server: `http://127.0.0.1:${server.address().port}` }),
    /** The requests that a settled operator does not make. */
    work: () => proxy.requests.filter(({ isWatch, url }) => !isWatch && !url.includes("/leases")),
    close: () => server.close().closeAllConnections(),
  });
}
