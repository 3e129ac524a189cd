import { bytesOf } from "../../protocol/bytes.ts";
import type { SshAnswer, SshRequest } from "../../protocol/control.ts";
import type { Message } from "../../protocol/frames.ts";
import type { AttemptEvent, Introduction, Step } from "../../protocol/link.ts";
import type { StreamNumber } from "../../protocol/output.ts";
import type { Pod } from "../pod.ts";
import type { Launcher } from "../runtime.ts";
import type { Connection } from "../system/stream.ts";

/** An `ssh` that is waiting for its daemon. */
interface Caller {
  connection: Connection<Message, SshAnswer>;
  /** Takes the daemon's exit code. */
  end(code: number): void;
}

/** The exit code with which `ssh` says that it could not reach the host. */
const unreachable = 255;

/** The lead's side of the stand-in for `ssh`, through which a launcher starts its daemons in other pods. */
export class Daemons {
  /** The ranks in which the present attempt has started a daemon. */
  readonly usedRanks = new Set<number>();
  #members: Introduction[] = [];
  readonly #callers = new Map<number, Caller>();
  /** The callers by their daemon's rank and id. */
  readonly #byDaemon = new Map<string, Caller>();
  #lastCaller = 0;

  constructor(
    private readonly pod: Pod,
    private readonly launcher: Launcher,
    private readonly start: (rank: number, step: Step) => void,
  ) {
    pod.control.serve<SshRequest, Message, SshAnswer>("ssh", (request, caller) =>
      this.#serve(request, caller),
    );
  }

  beginAttempt(members: Introduction[]): void {
    this.#members = members;
    this.usedRanks.clear();
    this.#byDaemon.clear();
  }

  takeEvent(rank: number, event: AttemptEvent): void {
    if (event.type === "started" && event.caller && this.#callers.has(event.caller))
      this.#byDaemon.set(`${rank}/${event.id}`, this.#callers.get(event.caller)!);
    if (event.type === "ended") this.#byDaemon.get(`${rank}/${event.id}`)?.end(event.code);
  }

  /** Passes a daemon's output to its caller, and resolves once that has it. */
  async takeOutput(rank: number, id: number, stream: StreamNumber, bytes: Uint8Array): Promise<void> {
    const caller = this.#byDaemon.get(`${rank}/${id}`)?.connection;
    caller?.send({ type: "output", stream, bytes });
    await caller?.output.drained();
  }

  async #serve({ host, words, state }: SshRequest, caller: Caller["connection"]): Promise<void> {
    const { environment, ...surroundings } = state;
    const { name, mode } = this.pod.settings;
    const member = this.#members.find(
      ({ rank, address }) => host === address || host.split(".")[0] === `${name}-${rank}`,
    );
    if (!member) {
      caller.send({ type: "output", stream: 2, bytes: bytesOf(`muster: ${host} is no pod of ${name}\n`) });
      return caller.send({ type: "ended", code: unreachable });
    }
    const { line, variables } = this.launcher.prepareDaemon?.(words, environment) ?? {
      line: words.join(" "),
      variables: {},
    };
    const members = this.#members;
    const afterDaemon = await this.launcher.daemonWatcher?.beforeDaemon(member.rank);
    if (members !== this.#members) return;
    const id = ++this.#lastCaller;
    const end = async (code: number): Promise<void> => {
      await afterDaemon?.();
      caller.send({ type: "ended", code });
    };
    this.#callers.set(id, { connection: caller, end: (code) => void end(code) });
    this.usedRanks.add(member.rank);
    const args = ["/bin/sh", "-c", line];
    this.start(member.rank, {
      kind: "daemon",
      args,
      processes: [{ variables }],
      environment,
      caller: id,
      surroundings: mode === "launcher" ? surroundings : undefined,
      holdsTasks: mode === "launcher",
    });
    await caller.receive();
    this.#callers.delete(id);
  }
}
