import type { Socket } from "node:net";
import type WebSocket from "ws";
import type { Client } from "./client.ts";
import { pingWhenIdle } from "./exec-pings.ts";
import type { KubeObject } from "./objects.ts";
import { podSocket } from "./pod-socket.ts";

const channel = { data: 0, error: 1 };

/**
 * The protocol cannot pass on the end of one direction. So a connection whose client has finished sending stays open for
 * its answer, and is closed once the pod has been silent for this long.
 */
const answerMs = 5000;

/** Joins a local connection to a socket that has just opened. Resolves with the node's complaint, if it has one. */
function join(local: Socket, socket: WebSocket): Promise<string | undefined> {
  const greeted = new Set<number | undefined>();
  let complaint = "";
  let silence: NodeJS.Timeout | undefined;
  const awaitSilence = (): void => {
    silence = setTimeout(() => (socket.isPaused ? silence!.refresh() : socket.close()), answerMs);
  };
  pingWhenIdle(socket);
  socket.on("message", (frame: Buffer) => {
    // Each channel opens with the number of its port, in two bytes.
    const data = frame.subarray(greeted.has(frame[0]) ? 1 : 3);
    greeted.add(frame[0]);
    silence?.refresh();
    if (frame[0] === channel.error) complaint += data.toString();
    else if (data.length > 0 && local.writable && !local.write(data)) socket.pause();
  });
  local.on("drain", () => socket.resume());
  local.on("data", (data: Buffer) => {
    local.pause();
    socket.send(Buffer.concat([Buffer.of(channel.data), data]), () => local.resume());
  });
  if (local.readableEnded) awaitSilence();
  else local.on("end", awaitSilence).resume();
  if (local.destroyed) socket.terminate();
  else local.on("close", () => socket.terminate());
  return new Promise((resolve) => {
    socket.on("close", (code) => {
      clearTimeout(silence);
      // A reset tells the client that what it has got may be only a part. 1006 is a connection that was cut.
      if (!local.destroyed && (complaint || code === 1006)) local.resetAndDestroy();
      else local.destroySoon();
      resolve(complaint || undefined);
    });
  });
}

/**
 * Carries one local connection to a port of a pod's own loopback, until either side ends it. Each has a WebSocket of its
 * own, so a slow reader holds back no other. Resolves with the node's complaint, such as a refused connection.
 */
export function forwardConnection(
  client: Client,
  pod: KubeObject,
  port: number,
  local: Socket,
): Promise<string | undefined> {
  return client.transport.authenticated(
    (auth) =>
      new Promise((resolve, onRefusal) => {
        const request = { subresource: "portforward", query: { ports: port }, version: 4 } as const;
        const socket = podSocket(client, pod, { ...request, auth, onRefusal });
        socket.on("open", () => resolve(join(local, socket)));
      }),
  );
}
