import { ProtocolError } from "../../protocol/frames.ts";
import type { Variables } from "../../protocol/link.ts";
import { host } from "../system/host.ts";
import { acceptAll, Strangers } from "../system/network.ts";
import type { Stream } from "../system/stream.ts";
import { Client } from "./client.ts";
import { greetPmi1, pmi1Variables } from "./pmi1.ts";
import { greetPmix, pmixVariables } from "./pmix.ts";
import { LocalWorld, type WorldLayout, type WorldPeers, Worlds } from "./world.ts";

export type { WorldLayout, WorldPeers };

export interface World {
  /** What a task of this pod needs in order to join, whichever MPI it loads. */
  variablesOf(task: number): Variables;
  /** Cuts off the tasks that are still connected, and removes the files that they have left. */
  close(): void;
}

const loopback = "127.0.0.1";
const mostStrangers = 1024;
const greetingMs = 60_000;

/**
 * Does for MPI_Init what mpirun does, for tasks that the agent has started itself. One port serves all the worlds of the
 * pod, and both protocols: PMI-1 for MPICH and Intel MPI, and PMIx for Open MPI.
 */
export class PmiServer {
  readonly #worlds = new Worlds();
  readonly #strangers = new Strangers(mostStrangers, greetingMs);
  #address: string | undefined;
  #opened = 0;

  /** The folder is the agent's own. Open MPI's session folders are made in it. */
  constructor(private readonly folder: string) {}

  open(layout: WorldLayout, peers: WorldPeers): World {
    const address = (this.#address ??= this.#listen());
    const world = new LocalWorld(layout, peers, `${this.folder}/mpi-${++this.#opened}`);
    const firstId = this.#worlds.add(world);
    return {
      variablesOf: (task) => ({
        ...pmi1Variables(address, world, firstId + task),
        ...pmixVariables(address, layout.name, task),
      }),
      close: (): void => {
        this.#worlds.remove(world);
        world.close();
      },
    };
  }

  #listen(): string {
    const listener = host.listen(loopback, 0);
    void acceptAll(listener, (stream) => void this.#serve(stream));
    return `${loopback}:${host.portOf(listener)}`;
  }

  async #serve(stream: Stream): Promise<void> {
    const client = new Client(stream);
    try {
      const converse = await this.#strangers.admit(stream, async () => {
        // PMI-1 begins with "cmd=", and PMIx with a byte that is no letter.
        const greet = (await client.peek()) === "c" ? greetPmi1 : greetPmix;
        return greet(client, this.#worlds);
      });
      await converse();
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
    } finally {
      await client.end();
    }
  }
}
