import { bytesOf } from "../../protocol/bytes.ts";
import type { SshAnswer, SshInput, SshRequest } from "../../protocol/control.ts";
import { givenHostNames } from "../../protocol/host-names.ts";
import type { AttemptEvent, Introduction, LoginInput, Step } from "../../protocol/link.ts";
import type { StreamNumber } from "../../protocol/output.ts";
import type { Link } from "../link/link.ts";
import type { Pod } from "../pod.ts";
import type { Launcher } from "../runtime.ts";
import { until } from "../system/loop.ts";
import { findBash } from "../system/processes.ts";
import type { Connection } from "../system/stream.ts";
import { loginStream } from "./login-input.ts";

/** An `ssh` that is waiting for its daemon. */
interface Caller {
  connection: Connection<SshInput, SshAnswer>;
  /** The daemon's exit code, once it has one. */
  code?: number;
  /** Is called when all of the daemon's output has come. */
  end(): void;
}

/** How the daemons of other pods are reached. */
interface Members {
  start(rank: number, step: Step): void;
  linkOf(rank: number): Link | undefined;
}

/** The exit code with which `ssh` says that it could not reach the host. */
const unreachable = 255;

/** The lead's side of the stand-in for `ssh`, through which a launcher starts its daemons in other pods, and a script its commands. */
export class Daemons {
  /** The ranks in which the present attempt has started a daemon. */
  readonly usedRanks = new Set<number>();
  #members: Introduction[] = [];
  readonly #hostNames: string[][];
  readonly #callers = new Map<number, Caller>();
  /** The callers by their daemon's rank and id. */
  readonly #byDaemon = new Map<string, Caller>();
  #lastCaller = 0;

  constructor(
    private readonly pod: Pod,
    private readonly launcher: Launcher,
    private readonly members: Members,
  ) {
    this.#hostNames = givenHostNames(pod.settings);
    pod.control.serve<SshRequest, SshInput, SshAnswer>("ssh", (request, caller) =>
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
    const caller = "id" in event ? this.#byDaemon.get(`${rank}/${event.id}`) : undefined;
    if (caller && event.type === "ended") caller.code = event.code;
    if (event.type === "closed") caller?.end();
  }

  /** Passes a daemon's output to its caller, and resolves once that has it. */
  async takeOutput(rank: number, id: number, stream: StreamNumber, bytes: Uint8Array): Promise<void> {
    const caller = this.#byDaemon.get(`${rank}/${id}`)?.connection;
    caller?.send({ type: "output", stream, bytes });
    await caller?.output.drained();
  }

  #memberAt(host: string): Introduction | undefined {
    const [label = ""] = host.split(".");
    return this.#members.find(
      ({ rank, address }) =>
        host === address ||
        label === `${this.pod.settings.name}-${rank}` ||
        this.#hostNames[rank]?.includes(label) ||
        (host === "localhost" && rank === 0),
    );
  }

  async #serve(request: SshRequest, connection: Caller["connection"]): Promise<void> {
    const member = this.#memberAt(request.host);
    if (!member) {
      const message = `muster: ${request.host} is no pod of ${this.pod.settings.name}\n`;
      connection.send({ type: "output", stream: 2, bytes: bytesOf(message) });
      return connection.send({ type: "ended", code: unreachable });
    }
    const step = this.#stepFor(request);
    const members = this.#members;
    const afterDaemon = await this.launcher.daemonWatcher?.beforeDaemon(member.rank);
    if (members !== this.#members) return;
    const id = ++this.#lastCaller;
    const end = async (): Promise<void> => {
      await afterDaemon?.();
      connection.send({ type: "ended", code: caller.code ?? unreachable });
    };
    const caller: Caller = { connection, end: () => void end() };
    this.#callers.set(id, caller);
    this.usedRanks.add(member.rank);
    this.members.start(member.rank, { ...step, caller: id });
    await (request.isLogin ? this.#forwardInput(id, connection, member) : connection.receive());
    this.#callers.delete(id);
  }

  #stepFor({ words, state, isLogin }: SshRequest): Step {
    const { environment, ...surroundings } = state;
    const isOfScript = isLogin || this.pod.settings.mode === "launcher";
    const { line, variables } = this.launcher.prepareDaemon?.(words, environment) ?? {
      line: words.join(" "),
      variables: {},
    };
    // By these, bash knows that sshd has started it, and reads ~/.bashrc.
    const login = { SSH_CLIENT: `${this.pod.introduction.address} 0 22`, SHLVL: "0" };
    const shell = (isLogin && findBash()) || "/bin/sh";
    return {
      kind: "daemon",
      // With no command, the shell reads its commands from the input.
      args: words.length > 0 ? [shell, "-c", line] : [shell],
      processes: [{ variables: { ...variables, ...(isLogin && login) } }],
      environment,
      surroundings: isOfScript ? surroundings : undefined,
      holdsTasks: isOfScript,
      isLogin,
    };
  }

  /** Resolves when the `ssh` has gone. Its command then reads the end of its input, and is otherwise left to run. */
  async #forwardInput(
    caller: number,
    connection: Caller["connection"],
    { rank }: Introduction,
  ): Promise<void> {
    const link = this.members.linkOf(rank);
    const send = (bytes: Uint8Array): void =>
      link?.sendOn<LoginInput>(loginStream(caller), { type: "login-input", caller, bytes });
    for (let input; (input = await connection.receive()); ) {
      send(input.bytes);
      await until(() => !link || link.hasRoom(loginStream(caller)));
    }
    send(new Uint8Array());
  }
}
