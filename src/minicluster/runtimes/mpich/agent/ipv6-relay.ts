import type { Container } from "../../../../agent/container.ts";
import { quote } from "../../../../agent/hooks/words.ts";
import type { Pod } from "../../../../agent/pod.ts";
import { randomBytes } from "../../../../agent/system/files.ts";
import { host, orNothing } from "../../../../agent/system/host.ts";
import { closeWatched, readable, sleep } from "../../../../agent/system/loop.ts";
import { acceptAll, connect, Strangers } from "../../../../agent/system/network.ts";
import { Child, exitWith, onSignal } from "../../../../agent/system/processes.ts";
import { Stream } from "../../../../agent/system/stream.ts";
import { bytesOf, hexOf, textOf } from "../../../../protocol/bytes.ts";
import type { Variables } from "../../../../protocol/link.ts";

/**
 * MPICH itself can use IPv6, but Hydra's proxies reach `mpiexec` only over IPv4. Where pods have no such address, each end
 * uses its pod's loopback, and a relay carries the connection between them.
 *
 *   proxy ─▶ `relayProxy` in a worker ══ IPv6 ══▶ `LeadRelay` ─▶ mpiexec
 *
 * `mpiexec` trusts whoever connects, so the lead relays only for the holder of a ticket. Each proxy gets its own over the
 * agents' link, and can use it once.
 */

const controlOption = "--control-port";
const ticketLength = 32;
const connectMs = 30_000;

async function copy(from: Stream, to: Stream): Promise<void> {
  for (let bytes; !to.isBroken && (bytes = await from.read()); await to.drained()) to.write(bytes);
  to.close();
}

async function join(one: Stream, other: Stream | undefined): Promise<void> {
  if (other) await Promise.all([copy(one, other), copy(other, one)]);
  one.close();
}

async function readTicket(stream: Stream): Promise<string> {
  let ticket = "";
  for (let bytes; ticket.length < ticketLength && (bytes = await stream.read(ticketLength - ticket.length)); )
    ticket += textOf(bytes);
  return ticket;
}

export class LeadRelay {
  /** The port of the `mpiexec` for which each unused ticket was issued. */
  readonly #ports = new Map<string, number>();
  readonly #strangers = new Strangers(1024, connectMs);

  constructor(private readonly pod: Pod) {
    void acceptAll(host.listen("::", pod.settings.runtimePort), (stream) => void this.#serve(stream));
  }

  /** What to put before the shell words of a proxy, and add to its variables. It is unset for any other command. */
  admit(words: string[]): { prefix: string; variables: Variables } | undefined {
    const { container, introduction } = this.pod;
    const port =
      words.includes(controlOption) && /:(\d+)$/.exec(words[words.indexOf(controlOption) + 1] ?? "");
    if (!port) return undefined;
    const ticket = hexOf(randomBytes(ticketLength / 2));
    this.#ports.set(ticket, Number(port[1]));
    const prefix = [container.path("agent"), "relay-proxy", introduction.address].map(quote).join(" ");
    return { prefix, variables: { MUSTER_RELAY_TICKET: ticket } };
  }

  async #serve(stream: Stream): Promise<void> {
    const ticket = await this.#strangers.admit(stream, () => readTicket(stream));
    const port = this.#ports.get(ticket);
    this.#ports.delete(ticket);
    await join(stream, port ? await connect("127.0.0.1", port, connectMs) : undefined);
  }
}

/** The host cannot say which port the kernel would choose, so this tries them in turn. */
function listenOnLoopback(): { listener: number; port: number } {
  for (let port = 61_000; port < 65_536; port++) {
    const listener = orNothing(() => host.listen("127.0.0.1", port));
    if (listener !== undefined) return { listener, port };
  }
  return exitWith(1, "no port of the loopback is free for Hydra's proxy");
}

/** Runs a proxy, carries its one connection to the lead, and exits as the proxy does. */
export async function relayProxy(container: Container, [address = "", ...args]: string[]): Promise<never> {
  const { MUSTER_RELAY_TICKET: ticket = "", ...environment } = container.state.environment;
  const lead = await connect(address, container.settings.runtimePort, connectMs);
  if (!lead) exitWith(1, `the lead's relay for Hydra does not answer at ${address}`);
  lead.write(bytesOf(ticket));
  // The signal that stops the tasks may reach this process, which must outlive them.
  onSignal(container.settings.stopSignal, () => undefined);
  const { listener, port } = listenOnLoopback();
  const proxy = new Child(
    {
      args: args.with(args.indexOf(controlOption) + 1, `127.0.0.1:${port}`),
      state: { ...container.state, environment },
    },
    false,
  );
  const relayed = readable(listener).then(() => {
    const local = new Stream(host.accept(listener)!);
    closeWatched(listener);
    return join(local, lead);
  });
  const code = await proxy.ended;
  // What the proxy sent last may still be on its way.
  await Promise.race([relayed, sleep(1000)]);
  return host.exit(code);
}
