import type WebSocket from "ws";

/** Proxies and load balancers cut a connection that has been silent for 30 seconds or more. */
const idleMs = 5_000;

/**
 * Keeps a silent connection open, and expects no answer: the server reads no ping while the command leaves its
 * input unread. A connection that carries output gets no ping, because one that reaches a server which is closing
 * can reset the connection, and so lose the end of that output. Nor does one that is paused, and may have output waiting.
 */
export function pingWhenIdle(socket: WebSocket): void {
  const timer = setInterval(() => socket.isPaused || socket.ping(), idleMs);
  socket.on("message", () => timer.refresh()).on("close", () => clearInterval(timer));
}

/** Closes a connection after three pings with no response. Returns a function that reports another sign of life. */
export function closeWhenUnresponsive(socket: WebSocket, pingMs: number): () => void {
  let unanswered = 0;
  const resetCount = (): void => void (unanswered = 0);
  const timer = setInterval(() => (unanswered++ < 3 ? socket.ping() : socket.terminate()), pingMs);
  socket
    .on("pong", resetCount)
    .on("message", resetCount)
    .on("close", () => clearInterval(timer));
  return resetCount;
}
