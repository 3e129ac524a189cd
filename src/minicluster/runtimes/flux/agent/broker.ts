import type { HookShell } from "../../../../agent/hooks/shell.ts";
import { wordsOf } from "../../../../agent/hooks/steps.ts";
import { type Pod, PodFailure } from "../../../../agent/pod.ts";
import { namesIn, removeTree, typeAt } from "../../../../agent/system/files.ts";
import { host, orNothing } from "../../../../agent/system/host.ts";
import { poll } from "../../../../agent/system/loop.ts";
import { killTrees } from "../../../../agent/system/process-table.ts";
import {
  Child,
  type CommandResult,
  devNull,
  keepAsHelper,
  runCommand,
  StartError,
} from "../../../../agent/system/processes.ts";
import type { ProcessState } from "../../../../protocol/control.ts";
import { fluxPathsOf, fluxSettingsOf } from "./settings.ts";

/** How the hooks have left the variables `cfg` and `brokerOptions`. */
export interface BrokerOptions {
  config: string;
  options: string[];
}

export async function readBrokerOptions(shell: HookShell): Promise<BrokerOptions> {
  return { config: await shell.get("cfg"), options: wordsOf(await shell.get("brokerOptions"), shell) };
}

/** One run of this pod's broker. */
export class Broker {
  readonly child: Child;

  /** `more` are the arguments that follow the options, such as the initial program. */
  constructor(
    private readonly pod: Pod,
    { config, options }: BrokerOptions,
    more: string[] = [],
  ) {
    const { wrap } = fluxSettingsOf(pod.settings);
    // In every version of flux-start, the first -o passes all that follows it to the broker.
    const program = wrap ? ["flux", "start", `--wrap=${wrap}`, "-o"] : ["flux", "broker"];
    const args = [...program, "--config-path", config, ...options, ...more];
    pod.say(args.join(" "));
    for (const socket of this.#sockets()) removeTree(socket);
    try {
      this.child = keepAsHelper(
        new Child({ args, state: pod.state, descriptors: [devNull(), pod.ownOutput, pod.ownOutput] }),
      );
    } catch (error) {
      throw error instanceof StartError ? new PodFailure("BrokerFailed", error.message) : error;
    }
  }

  /** What a command needs to reach this broker. */
  get state(): ProcessState {
    const { state, settings } = this.pod;
    return {
      ...state,
      environment: { ...state.environment, FLUX_URI: `local://${fluxPathsOf(settings).socket}` },
    };
  }

  /** Runs one of Flux's commands. It needs a time limit, because a request that reaches a rank as it dies is never answered. */
  flux(args: string[], seconds = 30): Promise<CommandResult> {
    return runCommand(["flux", ...args], this.state, seconds);
  }

  /** Resolves with whether the broker has opened its socket. By then it also listens for the brokers below it. */
  async untilListening(): Promise<boolean> {
    const { socket } = fluxPathsOf(this.pod.settings);
    const find = (): string | undefined => this.#sockets().find((path) => typeAt(path) === "socket");
    await poll(() => !this.child.isRunning || find(), 10);
    // Without a local-uri, Flux names its socket after the rank. Everything else looks for it at the usual path.
    const found = find();
    if (found && found !== socket) orNothing(() => host.symlink(found, socket));
    return this.child.isRunning;
  }

  /** The broker is frozen first, so that neither it nor its modules complain of the other's end. */
  async kill(): Promise<void> {
    if (this.child.isRunning) killTrees([this.child.pid]);
    await this.child.ended;
  }

  #sockets(): string[] {
    const { run } = fluxPathsOf(this.pod.settings);
    return namesIn(run).flatMap((name) => (/^local(-|$)/.test(name) ? [`${run}/${name}`] : []));
  }
}
