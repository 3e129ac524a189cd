import { installHelper } from "../../../../agent/helpers/install.ts";
import { type Pod, PodFailure, PodLoss } from "../../../../agent/pod.ts";
import type { LeadRole } from "../../../../agent/roles.ts";
import type { SharedSteps } from "../../../../agent/sharing/steps.ts";
import { poll, until } from "../../../../agent/system/loop.ts";
import type { Connection } from "../../../../agent/system/stream.ts";
import type { Variables } from "../../../../protocol/link.ts";
import { describeExit } from "../../../../protocol/signals.ts";
import { Archive } from "./archive.ts";
import { Broker, type BrokerOptions } from "./broker.ts";
import type { InitialProgramRequest } from "./initial-program.ts";
import { Instance, type WorkerStates } from "./instance.ts";
import type { Program } from "./program.ts";
import { RemoteLinks } from "./remote-links.ts";
import { type FluxMessage, type FluxOrder, fluxPathsOf, fluxSettingsOf } from "./settings.ts";

/** How long the broker of a lead that is being stopped has to shut down, unless it saves an archive. */
const shutdownMs = 5000;

/** The lead's broker, from its start until the work has a result. */
export class FluxLead {
  readonly #pod: Pod;
  readonly #archive: Archive | undefined;
  readonly #workers: WorkerStates = { joined: new Set(), used: new Set() };
  #announced: FluxOrder = { type: "lead-broker", isListening: false, hasQuorum: false };
  /** The broker's initial program, once that runs. The instance stays up until its connection is closed. */
  #initial: { environment: Variables; connection: Connection } | undefined;
  #isShuttingDown = false;

  constructor(
    private readonly role: LeadRole,
    private readonly program: Program,
    private readonly brokerOptions: BrokerOptions,
    private readonly steps: SharedSteps | undefined,
  ) {
    const { pod, hub } = role;
    const { archive } = fluxSettingsOf(pod.settings);
    const { joined, used } = this.#workers;
    [this.#pod, this.#archive] = [pod, archive ? new Archive(pod, archive) : undefined];
    role.shutdownMs = archive ? Infinity : shutdownMs;
    hub.watch({
      onJoin: ({ link }) => link.send(this.#announced),
      onLeave: ({ rank }) => joined.delete(rank),
    });
    hub.handle<FluxMessage>({
      "worker-broker": ({ hasJoined }, { rank }) => void (hasJoined ? joined.add(rank) : joined.delete(rank)),
      used: (_, { rank }) => void used.add(rank),
    });
    pod.control.serve<InitialProgramRequest>("initial-program", async ({ environment }, connection) => {
      this.#initial = { environment, connection };
      while (await connection.receive()) this.#isShuttingDown = true;
    });
  }

  async run(): Promise<void> {
    const pod = this.#pod;
    const broker = await this.#startInstance();
    if (this.#initial && pod.life === "running") await this.#runWork(broker, this.#initial.environment);
    this.#announce(false, false);
    if (pod.hasWorkEnded && (await this.#canSkipShutdown(broker))) return broker.kill();
    this.#initial?.connection.close();
    if (!this.#initial) broker.child.signal("SIGTERM");
    const code = await broker.child.ended;
    pod.ownRelay.catchUp();
    const ending = `the lead's broker ${describeExit(code)}`;
    if (pod.report.attempts && (await this.#archive?.save()) === false) {
      pod.warn(`the archive was not saved: ${ending}`);
      if (pod.report.exitCode === 0)
        pod.addToReport({
          reason: "BrokerFailed",
          message: "the work succeeded, but its archive was not saved",
        });
    }
    if (pod.life === "running") throw this.#explain(ending, code);
  }

  /** Why the broker has ended before the work had a result. One that refuses its configuration would do so again. */
  #explain(ending: string, code: number): Error {
    const { report, settings } = this.#pod;
    if (code <= 128 && !report.attempts)
      return new PodFailure(
        "BrokerFailed",
        `${ending} before the work began; see the log${settings.logging.quiet ? ", without logging.quiet" : ""}`,
      );
    return code === 0
      ? new PodFailure("OutcomeUnknown", `${ending} before the work had a result`)
      : new PodLoss(ending, code);
  }

  /**
   * Resolves once the instance is up, its broker has ended, or the pod is being stopped. If the cluster shrinks below its
   * quorum first, the broker would wait for ever for pods that are gone, so it is started again with a smaller one.
   */
  async #startInstance(): Promise<Broker> {
    const pod = this.#pod;
    const { quorum: asked } = fluxSettingsOf(pod.settings);
    for (;;) {
      const quorum = Math.min(asked, pod.wantedSize ?? asked);
      // A quorum that a hook has changed is left as it is.
      const options = this.brokerOptions.options.map((word) =>
        word === `-Sbroker.quorum=${asked}` ? `-Sbroker.quorum=${quorum}` : word,
      );
      this.#archive?.discardDump();
      const more = [...(this.#archive?.options ?? []), installHelper(pod.container, "initial-program")];
      const broker = new Broker(pod, { ...this.brokerOptions, options }, more);
      this.#announce(await broker.untilListening(), false);
      const isOver = (): unknown => this.#initial ?? (!broker.child.isRunning || pod.life !== "running");
      await poll(async () => (await until(isOver, 1000)) || (pod.wantedSize ?? quorum) < quorum, 0);
      if (isOver()) return broker;
      this.#announce(false, false);
      broker.child.signal("SIGTERM");
      await until(() => !broker.child.isRunning, 60_000);
      await broker.kill();
      this.#initial = undefined;
    }
  }

  async #runWork(broker: Broker, environment: Variables): Promise<void> {
    const { role, program } = this;
    const instance = new Instance(role, {
      broker,
      program,
      environment,
      workers: this.#workers,
      steps: this.steps,
    });
    this.#announce(true, true);
    await instance.chooseScheduler();
    const remoteLinks = fluxSettingsOf(this.#pod.settings).isBursting
      ? new RemoteLinks(role, broker)
      : undefined;
    void until(() => this.#isShuttingDown).then(() => instance.takeShutdown());
    await Promise.race([
      role.coordinator.run(instance),
      until(() => instance.hasPanicked || !broker.child.isRunning),
    ]);
    if (!this.#pod.hasWorkEnded) return;
    await remoteLinks?.catchUp();
    await role.finishWorkers();
  }

  #announce(isListening: boolean, hasQuorum: boolean): void {
    this.#announced = { type: "lead-broker", isListening, hasQuorum };
    for (const { link } of this.role.hub.members.values()) link.send(this.#announced);
  }

  /**
   * An orderly shutdown takes over a second. It is of no use if the work's own jobs were the only ones, and all that Flux
   * has stored goes with the pod. A hook may have asked the broker to keep or to do something at its end.
   */
  async #canSkipShutdown(broker: Broker): Promise<boolean> {
    const { settings, report } = this.#pod;
    const special = this.brokerOptions.options.filter((word) => /content\.|rc3|statedir/.test(word));
    const hasUsualOptions = special.join() === `-Sstatedir=${fluxPathsOf(settings).state}`;
    if (
      fluxSettingsOf(settings).needsShutdown ||
      !this.program.isWrapped ||
      !hasUsualOptions ||
      report.exitCode !== 0
    )
      return false;
    const { stdout } = await broker.flux(["job", "last", `[:${report.attempts! + 1}]`]);
    return stdout.split("\n").length - 1 === report.attempts;
  }
}
