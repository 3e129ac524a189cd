import type { Message } from "../protocol/frames.ts";
import { removeTree } from "./system/files.ts";
import { host } from "./system/host.ts";
import { poll } from "./system/loop.ts";
import { acceptAll, connect } from "./system/network.ts";
import { Connection, type Stream } from "./system/stream.ts";

/** The Unix socket through which other processes of the container reach the agent. Only its own user can open it. */
export class ControlSocket {
  readonly #services = new Map<string, (request: never, connection: never) => unknown>();

  constructor(path: string) {
    removeTree(path);
    const listener = host.listen(path);
    host.chmod(path, 0o600);
    void acceptAll(listener, (stream) => void this.#serve(new Connection(stream)));
  }

  /** Takes the requests of one type. The connection ends when `service` does. A request that nothing takes ends at once. */
  serve<Request extends Message, In extends Message = Message, Out extends Message = Message>(
    type: Request["type"],
    service: (request: Request, connection: Connection<In, Out>) => unknown,
  ): void {
    this.#services.set(type, service);
  }

  async #serve(connection: Connection): Promise<void> {
    const request = await connection.receive();
    if (request) await this.#services.get(request.type)?.(request as never, connection as never);
    await connection.end();
  }
}

/** Connects to the agent from another process. The container may have only just started, and the agent's queue may be full. */
export async function connectToAgent(path: string, patienceMs = 15_000): Promise<Stream | undefined> {
  let stream: Stream | undefined;
  await poll(async () => (stream = await connect(path)), 20, patienceMs);
  return stream;
}

/** Sends the agent a request, and resolves with the connection for what follows. */
export async function askAgent<In extends Message, Out extends Message = Message>(
  path: string,
  request: Message,
): Promise<Connection<In, Out> | undefined> {
  const stream = await connectToAgent(path);
  const connection = stream && new Connection<In, Message>(stream);
  connection?.send(request);
  return connection;
}
