import { ProtocolError } from "../../protocol/frames.ts";
import type { Variables } from "../../protocol/link.ts";
import type { Client } from "./client.ts";
import type { Member } from "./exchange.ts";
import { jobInfo } from "./job-info.ts";
import { one, packBytes, packString, Reader, types, uint32 } from "./packing.ts";
import type { LocalWorld, Worlds } from "./world.ts";

/**
 * As much of PMIx's wire protocol as Open MPI needs. The server presents itself as version 3, to which every later client
 * adapts. A message has a header with a tag and a length, and an answer has the tag of its request.
 */

const commands = {
  ...{ jobInfo: 0, abort: 1, commit: 2, fence: 3, get: 4, finalize: 5 },
  ...{ registerEvents: 13, deregisterEvents: 14, jobControl: 18 },
};
const statuses = { success: 0, unreachable: -25, notFound: -46, notSupported: -47 };
const everyRank = 2 ** 32 - 2;
const localScope = 1;
const headerSize = 16;
const longestGreeting = 4096;
const longestMessage = 2 ** 20;

export function pmixVariables(address: string, name: string, task: number): Variables {
  return {
    PMIX_NAMESPACE: name,
    PMIX_RANK: String(task),
    PMIX_SERVER_URI3: `muster.0;tcp4://${address}`,
    PMIX_SECURITY_MODE: "native",
    PMIX_GDS_MODULE: "hash",
    PMIX_BFROP_BUFFER_TYPE: "PMIX_BFROP_BUFFER_NON_DESC",
    // In Open MPI 4.1 these components make a task run alone unless they recognize its launcher.
    OMPI_MCA_schizo: "^orte,slurm,flux",
    // Without this, a task of Open MPI 4.1 binds itself to CPUs that it chooses as if it had the whole node.
    OMPI_MCA_orte_externally_bound: "1",
  };
}

/** Learns which task has connected, and resolves with the rest of the conversation. */
export async function greetPmix(client: Client, worlds: Worlds): Promise<() => Promise<void>> {
  // Only this first header is in the machine's own byte order, which is little-endian wherever the agent runs.
  const header = await client.take(headerSize);
  const size = new Reader([...header.slice(8, 12)].reverse().join("")).number(4);
  if (header.slice(4, 8) !== uint32(-1) || size > longestGreeting)
    throw new ProtocolError("this is not PMIx");
  const greeting = new Reader(await client.take(size));
  // The credential is only what the client says its user is. Knowing the world's name is the proof.
  greeting.terminated();
  greeting.sized();
  const isTask = greeting.number(1) === 0;
  const world = isTask ? worlds.named(greeting.terminated()) : undefined;
  const task = world ? greeting.number(4) : -1;
  if (!world?.mayJoin(task)) {
    client.send(uint32(isTask ? statuses.notFound : statuses.notSupported));
    throw new ProtocolError("no open world has a place for this client");
  }
  return () => world.attend(task, client.stream, (member) => new Conversation(client, world, member).run());
}

const statusOf = (name: keyof typeof statuses): string => one(uint32(statuses[name]));

/** The key of all that a task has committed in a scope. No key of PMI-1 has a space. */
const keyOf = (scope: "shared" | "local", task: number): string => `${scope} ${task}`;

function readProcesses(request: Reader): { name: string; rank: number }[] {
  const processes = [];
  for (let left = request.listLength(); left > 0; left--)
    processes.push({ name: request.string(), rank: request.number(4) });
  return processes;
}

class Conversation {
  readonly #committed = { shared: "", local: "" };
  #waitingGets = 0;

  constructor(
    private readonly client: Client,
    private readonly world: LocalWorld,
    private readonly member: Member,
  ) {}

  async run(): Promise<void> {
    const { client } = this;
    client.send(uint32(statuses.success) + uint32(this.member.task));
    for (let command; command !== commands.finalize; ) {
      const header = new Reader(await client.take(headerSize));
      const [tag, size] = [header.take(8).slice(4), header.number(4)];
      if (size > longestMessage) throw new ProtocolError("a message is too long");
      const request = new Reader(await client.take(size));
      command = request.one().number(1);
      const send = (body: string): void =>
        client.send(uint32(0) + tag + uint32(body.length) + uint32(0) + body);
      const answer = this.#answer(command, request);
      if (typeof answer === "string") send(answer);
      else void answer?.then(send);
    }
  }

  #answer(command: number, request: Reader): Promise<string> | string | undefined {
    const { world, member } = this;
    switch (command) {
      case commands.jobInfo:
        world.makeFolder();
        return jobInfo(world);
      case commands.commit:
        return this.#commit(request);
      case commands.fence:
        return this.#fence(request);
      case commands.get:
        return this.#get(request.one().string(), request.one().number(4));
      case commands.jobControl:
        return this.#registerCleanup(request);
      case commands.abort:
        world.peers.onAbort(member.task, request.one().number(4) | 0);
        return statusOf("success");
      case commands.finalize:
        world.peers.onFinalize(member.task);
        return statusOf("success");
      // The server raises no events: when a task fails, the agent ends the others.
      case commands.registerEvents:
        return statusOf("success");
      case commands.deregisterEvents:
        return undefined;
      default:
        return statusOf("notSupported");
    }
  }

  /** A commit has a buffer of entries for the task's own pod, and one for the others. The server never looks into them. */
  #commit(request: Reader): string {
    while (!request.isAtEnd) {
      const scope = request.one().number(1) === localScope ? "local" : "shared";
      request.one().take(1);
      const entries = request.take(request.size());
      // Most clients repeat their earlier entries. Where two entries have one key, a client keeps the later.
      const earlier = this.#committed[scope];
      this.#committed[scope] = entries.startsWith(earlier) ? entries : earlier + entries;
      this.member.put(scope, keyOf(scope, this.member.task), this.#committed[scope]);
    }
    return statusOf("success");
  }

  #fence(request: Reader): Promise<string> | string {
    const { layout, exchange } = this.world;
    const processes = readProcesses(request);
    const ranks = new Set(processes.map(({ rank }) => rank));
    const isOfAll = ranks.has(everyRank) || layout.podOfTask.every((_, task) => ranks.has(task));
    if (processes.some(({ name }) => name !== layout.name)) return statusOf("notSupported");
    if (!isOfAll)
      return statusOf(ranks.size === 1 && ranks.has(this.member.task) ? "success" : "notSupported");
    return exchange.fence(this.member).then((hasWorked) => statusOf(hasWorked ? "success" : "unreachable"));
  }

  /** Answers with all that the task has committed, in which the client finds the key itself. */
  #get(name: string, task: number): Promise<string> | string {
    const { layout, exchange } = this.world;
    const { fence, hasPassedFence } = this.member;
    if (name !== layout.name || !fence || task >= layout.podOfTask.length) return statusOf("notFound");
    const key = keyOf(layout.podOfTask[task] === layout.pod ? "local" : "shared", task);
    const answer = (): string => {
      const entries = exchange.published.get(key);
      if (entries === undefined) return statusOf("notFound");
      return statusOf("success") + one(packBytes(one(packString(name) + uint32(task)) + entries));
    };
    // Open MPI may let its first fence run in the background, and ask meanwhile.
    if (hasPassedFence) return answer();
    if (++this.#waitingGets > layout.podOfTask.length)
      throw new ProtocolError("too many requests are waiting");
    return fence.then(answer).finally(() => this.#waitingGets--);
  }

  /** The only control of a job that is served is the request to remove a file when the task has gone. */
  #registerCleanup(request: Reader): string {
    readProcesses(request);
    const key = request.listLength() > 0 ? request.string() : "";
    if (!key.startsWith("pmix.reg.cleanup")) return statusOf("notSupported");
    // The directive's flags come before its value. A folder to remove is within the world's own.
    request.take(4);
    if (key === "pmix.reg.cleanup" && request.number(2) === types.string)
      this.world.removeAtClose(request.string());
    return statusOf("success");
  }
}
