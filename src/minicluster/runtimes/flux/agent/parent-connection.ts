import { readText } from "../../../../agent/system/files.ts";
import type { Broker } from "./broker.ts";

/** The pod's established TCP connections, each as the port at its other end and the inode of its socket. */
function connections(): { port: number; inode: string }[] {
  const rows = ["tcp", "tcp6"].flatMap((table) => readText(`/proc/net/${table}`)?.split("\n") ?? []);
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , , state]) => state === "01")
    .map((fields) => ({ port: Number.parseInt(fields[2]!.slice(-4), 16), inode: fields[9]! }));
}

/**
 * The connection over which a worker's broker has joined. A broker whose connection has broken cannot be trusted again.
 * ZeroMQ makes another without a word, and Flux does not send again what the first has dropped, such as the start of a
 * job or its output. And a broker that loses its parent while it waits for the quorum neither exits nor joins again.
 */
export class ParentConnection {
  readonly #atJoin = connections();

  constructor(private readonly broker: Broker) {}

  async hasBroken(): Promise<boolean> {
    const { stdout } = await this.broker.flux(["getattr", "tbon.parent-endpoint"]);
    const parentPort = Number(/:(\d+)$/.exec(stdout.trim())?.[1]);
    const original = this.#atJoin.filter(({ port }) => port === parentPort);
    // The kernel may leave a row out of a table that changes as it is read, so it is read twice.
    const current = new Set([...connections(), ...connections()].map(({ inode }) => inode));
    return original.length > 0 && !original.some(({ inode }) => current.has(inode));
  }
}
