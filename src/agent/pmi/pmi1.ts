import { ProtocolError } from "../../protocol/frames.ts";
import type { Variables } from "../../protocol/link.ts";
import type { Client } from "./client.ts";
import type { Member } from "./exchange.ts";
import { podsInOrder } from "./process-mapping.ts";
import type { LocalWorld, Worlds } from "./world.ts";

/** Version 1.1 of the PMI wire protocol, which MPICH and Intel MPI speak. A message is a line of `name=value` words. */

type Fields = Partial<Record<string, string>>;

const longestLine = 8192;

export function pmi1Variables(address: string, { mapping }: LocalWorld, id: number): Variables {
  return {
    PMI_PORT: address,
    PMI_ID: String(id),
    // MPICH 5 refuses to guess when it finds the variables of both protocols.
    MPIR_CVAR_PMI_VERSION: "1",
    // Intel MPI would otherwise work out the layout from Slurm's variables, which do not describe every layout.
    I_MPI_NODEMAP_ALGORITHM: mapping ? "pmi_process_mapping" : "pmi_alltoall",
  };
}

/** MPICH 5 names its shared memory after the FNV-1a hash of this name, and removes it only in MPI_Finalize. */
function sharedMemoryOf(storeName: string): string[] {
  const add = (hash: number, letter: string): number =>
    Math.imul(hash ^ letter.charCodeAt(0), 16777619) >>> 0;
  const hash = [...storeName].reduce(add, 2166136261).toString(16);
  return [`/dev/shm/mpich_shm_${hash}`, `/dev/shm/mpich_vci_${hash}`];
}

async function receive(client: Client): Promise<Fields> {
  const words = (await client.takeLine(longestLine)).matchAll(/(?:^| )([^ =]+)=([^ ]*)/g);
  return Object.fromEntries(Array.from(words, ([, name, value]) => [name!, value]));
}

/** Learns which task has connected, and resolves with the rest of the conversation. */
export async function greetPmi1(client: Client, worlds: Worlds): Promise<() => Promise<void>> {
  const { cmd, pmiid = "" } = await receive(client);
  const found = cmd === "initack" && /^\d+$/.test(pmiid) ? worlds.withId(Number(pmiid)) : undefined;
  if (!found) throw new ProtocolError("no open world has this id");
  const { world, task } = found;
  return () => world.attend(task, client.stream, (member) => new Conversation(client, world, member).run());
}

class Conversation {
  constructor(
    private readonly client: Client,
    private readonly world: LocalWorld,
    private readonly member: Member,
  ) {}

  /** Each program has a name of its own, so that it never opens the shared memory of the one before. */
  get #storeName(): string {
    return `${this.world.layout.name}-${this.member.ordinal}`;
  }

  async run(): Promise<void> {
    const { client, world } = this;
    const { task } = this.member;
    const node = podsInOrder(world.layout.podOfTask).indexOf(world.layout.pod);
    for (const prefix of sharedMemoryOf(this.#storeName)) world.removeAtClose(`${prefix}_${node}`);
    client.send(
      `cmd=initack\ncmd=set size=${world.layout.podOfTask.length}\ncmd=set rank=${task}\ncmd=set debug=0\n`,
    );
    for (;;) {
      const request = await receive(client);
      if (request.cmd === "finalize") break;
      const answer = request.mcmd ? await this.#refuseSpawn() : this.#answer(request);
      if (answer) client.send(`cmd=${answer}\n`);
    }
    world.peers.onFinalize(task);
    client.send("cmd=finalize_ack\n");
  }

  #answer({ cmd, key = "", value = "", exitcode = "1", pmi_version: version }: Fields): string | undefined {
    const { podOfTask } = this.world.layout;
    switch (cmd) {
      case "init":
        return `response_to_init pmi_version=1 pmi_subversion=1 rc=${version === "1" ? 0 : -1}`;
      case "get_maxes":
        return "maxes kvsname_max=256 keylen_max=64 vallen_max=1024";
      case "get_appnum":
        return "appnum appnum=0";
      case "get_universe_size":
        return `universe_size size=${podOfTask.length}`;
      case "get_my_kvsname":
        return `my_kvsname kvsname=${this.#storeName}`;
      case "put":
        this.member.put("shared", key, value);
        return "put_result rc=0 msg=success";
      case "get":
        return this.#get(key);
      // The client waits to be killed, and would complain if the connection ended first.
      case "abort":
        this.world.peers.onAbort(this.member.task, Number(exitcode) | 0);
        return undefined;
      case "barrier_in":
        void this.#leaveBarrier(this.world.exchange.fence(this.member));
        return undefined;
      case undefined:
        throw new ProtocolError("a line has no command");
      default:
        // The answer to publish_name is publish_result, and so on.
        return `${cmd.replace(/_name$/, "")}_result rc=-1 msg=not_supported`;
    }
  }

  #get(key: string): string {
    const { mapping, exchange } = this.world;
    const published = this.member.hasPassedFence ? exchange.published.get(key) : undefined;
    const value = key === "PMI_process_mapping" ? mapping : (this.member.shared.get(key) ?? published);
    return value === undefined
      ? "get_result rc=-1 msg=key_not_found value=unknown"
      : `get_result rc=0 msg=success value=${value}`;
  }

  /** Older clients ignore an error code in this answer, so a barrier that has failed ends the connection. */
  async #leaveBarrier(fence: Promise<boolean>): Promise<void> {
    if (await fence) this.client.send("cmd=barrier_out\n");
    else this.client.stream.close();
  }

  /** A request to spawn has a block of lines for each program, and only the last block is answered. */
  async #refuseSpawn(): Promise<string | undefined> {
    const counts: Fields = {};
    for (let line; (line = await this.client.takeLine(longestLine)).trim() !== "endcmd"; ) {
      const [, name, count] = /^(totspawns|spawnssofar)=(\d+)/.exec(line) ?? [];
      if (name) counts[name] = count;
    }
    return counts.totspawns === counts.spawnssofar ? "spawn_result rc=-1 msg=not_supported" : undefined;
  }
}
