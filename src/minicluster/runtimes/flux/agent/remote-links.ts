import type { Container } from "../../../../agent/container.ts";
import { connectToAgent } from "../../../../agent/control-socket.ts";
import type { LeadRole } from "../../../../agent/roles.ts";
import { host } from "../../../../agent/system/host.ts";
import { after, sleep, until } from "../../../../agent/system/loop.ts";
import {
  Child,
  devNull,
  keepAsHelper,
  pipeFromChild,
  pipeToChild,
} from "../../../../agent/system/processes.ts";
import { Connection } from "../../../../agent/system/stream.ts";
import type { Broker } from "./broker.ts";
import { HexLines } from "./hex-lines.ts";
import { parseIdset } from "./idset.ts";

/** The exit code with which the command below says that its host has no agent. */
const noAgent = 99;
const greetingMs = 20_000;

/** The command on a remote rank. It answers on standard error, since `flux exec` holds standard output back. */
export async function carryLink({ socketPath }: Container): Promise<never> {
  const socket = await connectToAgent(socketPath);
  if (socket) await Promise.race([new HexLines(0).copyTo(socket), socket.copyTo(new HexLines(2))]);
  return host.exit(0);
}

/**
 * The pods of a burst's remote clusters may reach only the lead's broker. So the lead runs `agent flux-link` on each remote
 * rank with `flux exec`, and their links pass through that command's input and output.
 */
export class RemoteLinks {
  /** The ranks that have a command, and those that are up but do not run Muster. */
  readonly #bridged = new Set<number>();
  readonly #foreign = new Set<number>();

  constructor(
    private readonly role: LeadRole,
    private readonly broker: Broker,
  ) {
    void this.#run();
  }

  /** Links the ranks that have come up since the last look, and waits a while for them to be ready. */
  async catchUp(): Promise<void> {
    await this.#linkNewRanks();
    await until(
      () => [...this.#bridged].every((rank) => this.role.coordinator.lead.ready.has(rank)),
      greetingMs,
    );
  }

  async #run(): Promise<void> {
    for (; this.broker.child.isRunning && !this.role.pod.hasWorkEnded; await sleep(3000))
      await this.#linkNewRanks();
  }

  async #linkNewRanks(): Promise<void> {
    const { stdout, code } = await this.broker.flux(["resource", "list", "-s", "up", "-no", "{ranks}"]);
    if (code !== 0) return;
    const up = new Set(parseIdset(stdout).filter((rank) => rank >= this.role.pod.settings.maxSize));
    for (const rank of this.#foreign) if (!up.has(rank)) this.#foreign.delete(rank);
    for (const rank of up) if (!this.#bridged.has(rank) && !this.#foreign.has(rank)) void this.#link(rank);
  }

  async #link(rank: number): Promise<void> {
    const { pod, hub } = this.role;
    const [[input, inputEnd], [output, outputEnd]] = [pipeToChild(), pipeFromChild()];
    const bridge = [
      "/bin/sh",
      "-c",
      `[ -e "$0" ] || exit ${noAgent}; exec "$0" flux-link`,
      pod.container.path("agent"),
    ];
    const args = ["flux", "exec", "--dir=/", "-r", String(rank), ...bridge];
    const child = keepAsHelper(
      new Child({ args, state: this.broker.state, descriptors: [inputEnd, devNull(), outputEnd] }),
    );
    for (const end of [inputEnd, outputEnd]) host.close(end);
    this.#bridged.add(rank);
    const connection = new Connection(new HexLines(output.descriptor), new HexLines(input.descriptor));
    connection.send({ type: "link" });
    // A request that reaches a rank just as it dies is never answered.
    const cancel = after(greetingMs, () => !hub.members.get(rank)?.link.carrier && connection.close());
    await hub.serveCarried(connection, rank);
    cancel();
    connection.close();
    await until(() => !child.isRunning, 1000);
    child.signal("SIGKILL");
    if ((await child.ended) === noAgent) this.#foreign.add(rank);
    this.#bridged.delete(rank);
  }
}
