/** How a command on the host asks the control plane's supervisor to act on a node. */
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { messageOf } from "../kube/errors.ts";
import { SandboxError } from "./layout.ts";
import type { State } from "./state.ts";

export type NodeAction = "start" | "stop" | "cutOff" | "reconnect";

export interface NodeRequest {
  node: string;
  action: NodeAction;
}

const socketFile = "nodes.sock";

/** Serves requests one at a time, on a socket in the working folder. The answer is empty, or an error's message. */
export function serveNodeRequests(handle: (request: NodeRequest) => Promise<void>): void {
  let queue = Promise.resolve();
  createServer((socket) => {
    socket.on("error", () => socket.destroy());
    socket.once("data", (data) => {
      queue = queue
        .then(() => handle(JSON.parse(String(data)) as NodeRequest))
        .then(
          () => void socket.end(),
          (error: unknown) => void socket.end(messageOf(error)),
        );
    });
  }).listen(socketFile);
}

/** Resolves when the supervisor has done what was asked. Kubernetes notices later. */
export async function sendNodeRequest({ keeper }: State, request: NodeRequest): Promise<void> {
  // A socket's path may have only 107 bytes, which the sandbox's folder could exceed.
  const socket = connect(`/proc/${keeper?.pid}/cwd/${socketFile}`);
  await once(socket, "connect");
  socket.write(JSON.stringify(request));
  const error = await text(socket);
  if (error) throw new SandboxError(error);
}
