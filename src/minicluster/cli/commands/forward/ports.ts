import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { InputError } from "../../../../terminal/errors.ts";
import { shown } from "../../../../terminal/names.ts";

/** The local side of `muster forward`. */

export const loopback = "127.0.0.1";

export interface Ports {
  /** It is 0 for any free port. */
  local: number;
  remote: number;
}

/** Reads `PORT`, `LOCAL:REMOTE` or `:REMOTE`, as kubectl does. */
export function parsePorts(text: string): Ports {
  const [, first, last] = /^(?:(\d{0,5}):)?(\d{1,5})$/.exec(text) ?? [];
  const [local, remote] = [Number(first ?? last), Number(last)];
  if (local < 65_536 && remote >= 1 && remote < 65_536) return { local, remote };
  throw new InputError(`${shown(text)} is not PORT, LOCAL:REMOTE or :REMOTE, with ports from 1 to 65535`);
}

/** Listens on this machine alone, since whoever can connect acts in the pod with the user's rights. Resolves with the port. */
export async function listen(
  { local, remote }: Ports,
  onConnection: (socket: Socket) => void,
): Promise<number> {
  const server = createServer({ allowHalfOpen: true, pauseOnConnect: true, noDelay: true }, onConnection);
  await once(server.listen(local, loopback), "listening").catch((cause: NodeJS.ErrnoException) => {
    const causes: Record<string, string> = { EADDRINUSE: "is in use", EACCES: "needs root" };
    const why = causes[cause.code ?? ""] ?? `cannot be opened (${cause.message})`;
    throw new Error(
      `the local port ${local} ${why}; give another as LOCAL:${remote}, or :${remote} for any free one`,
      {
        cause,
      },
    );
  });
  return (server.address() as AddressInfo).port;
}
