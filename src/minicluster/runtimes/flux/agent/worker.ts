import { type Pod, PodLoss } from "../../../../agent/pod.ts";
import type { WorkerRole } from "../../../../agent/roles.ts";
import {
  makeFolders,
  namesIn,
  readText,
  removeTree,
  typeAt,
  writeFile,
} from "../../../../agent/system/files.ts";
import { host } from "../../../../agent/system/host.ts";
import { after, now, poll, sleep, until } from "../../../../agent/system/loop.ts";
import { connect, isIpv4 } from "../../../../agent/system/network.ts";
import { Child, devNull, keepAsHelper, pipeFromChild } from "../../../../agent/system/processes.ts";
import { textOf } from "../../../../protocol/bytes.ts";
import { describeExit } from "../../../../protocol/signals.ts";
import { Broker, type BrokerOptions } from "./broker.ts";
import { ParentConnection } from "./parent-connection.ts";
import { type FluxMessage, type FluxOrder, fluxSettingsOf } from "./settings.ts";

/** How long after a silence a broker's connection may still break. This is Flux's `tbon.tcp_user_timeout`. */
const settleMs = 20_000;
const leadIsGone = "the lead is gone; waiting for the next";

/** Follows the broker's log, and resolves with whether it joins before the log has ended or been silent for two seconds. */
async function seesJoin(broker: Broker): Promise<boolean> {
  const [log, writeEnd] = pipeFromChild();
  const reader = keepAsHelper(
    new Child({
      args: ["flux", "dmesg", "--follow"],
      state: broker.state,
      descriptors: [devNull(), writeEnd, writeEnd],
    }),
  );
  host.close(writeEnd);
  let text = "";
  for (let bytes: Uint8Array | undefined = new Uint8Array(); bytes && !text.includes("rc1-success"); ) {
    const cancel = after(2000, () => log.close());
    bytes = await log.read();
    cancel();
    text = text.slice(-20) + textOf(bytes ?? new Uint8Array());
  }
  reader.signal("SIGKILL");
  log.close();
  return text.includes("rc1-success");
}

/** A worker under Flux. It starts a broker when the lead's listens, and another whenever that one ends. */
export class FluxWorker {
  readonly #pod: Pod;
  #leadBroker = { isListening: false, hasQuorum: false };
  /** It is set while the broker has joined. */
  #parent: ParentConnection | undefined;
  #isDrained = false;

  constructor(private readonly role: WorkerRole) {
    this.#pod = role.pod;
    role.uplink.handle<FluxOrder>({
      "lead-broker": (state) => void (this.#leadBroker = state),
      drained: ({ isDrained }) => {
        this.#isDrained = isDrained;
        this.#pod.isReady = this.#hasJoined && !isDrained;
      },
    });
    role.uplink.watch({
      onJoin: () => this.#tellLead(),
      onLeave: () => {
        [this.#leadBroker, this.#isDrained] = [{ isListening: false, hasQuorum: false }, false];
      },
    });
    role.pod.control.serve("link", async (_, connection) => {
      await role.uplink.greet(connection);
      await until(() => connection.isClosed);
    });
  }

  get #hasJoined(): boolean {
    return !!this.#parent;
  }

  async run(options: BrokerOptions): Promise<void> {
    const { role } = this;
    const pod = this.#pod;
    for (let crashes = 0; ; await sleep(500)) {
      const address = await this.#findLead();
      const began = now();
      const { code, hadJoined } = await this.#runBroker(options, address);
      await until(() => pod.life === "running" || pod.hasWorkEnded);
      // The remote side of a burst has no lead, so its first pod ends its Job.
      if (role.isFinished && pod.rank === 0) return role.complete();
      const ending = `its broker ${describeExit(code)}`;
      if (code === 0 || role.isFinished) crashes = 0;
      else if (
        fluxSettingsOf(pod.settings).completeWorkers &&
        pod.rank > 0 &&
        (await this.#isLeadUp(address))
      )
        return role.complete();
      // A broker that was killed leaves its jobs behind, and only a new pod is sure to be rid of them.
      else if (hadJoined && code > 128) throw new PodLoss(ending, code);
      else if (hadJoined && now() > began + 60_000) crashes = 0;
      else if (++crashes >= 3) throw new PodLoss(`${ending}, three times in a row`, code);
    }
  }

  /** Resolves when a broker can start, with the address of the lead, unless the broker must find that by itself. */
  async #findLead(): Promise<string | undefined> {
    const { uplink, runner } = this.role;
    const { isRemote, maxSize } = this.#pod.settings;
    await until(() => !this.role.isFinished && !runner.member.isStoppingAny);
    if (isRemote) await poll(() => this.#isLeadUp(), 250 + 4 * maxSize);
    else await until(() => uplink.isAnswering && this.#leadBroker.isListening);
    return isRemote ? undefined : uplink.lead?.address;
  }

  /** A pod of a remote cluster has no link until its broker has joined, so it tries the lead's port. */
  async #isLeadUp(address?: string): Promise<boolean> {
    const { leadAddress, leadPort } = fluxSettingsOf(this.#pod.settings);
    if (!this.#pod.settings.isRemote)
      return (
        this.role.uplink.isAnswering &&
        this.#leadBroker.isListening &&
        this.role.uplink.lead?.address === address
      );
    for (const each of leadAddress ? await this.#pod.resolve(leadAddress) : []) {
      const stream = await connect(each, leadPort);
      stream?.close();
      if (stream) return true;
    }
    return !leadAddress;
  }

  async #runBroker(
    options: BrokerOptions,
    address: string | undefined,
  ): Promise<{ code: number; hadJoined: boolean }> {
    const { runner } = this.role;
    const broker = new Broker(this.#pod, { ...options, config: this.#configFor(options.config, address) });
    void this.#awaitJoin(broker);
    const whyAbandoned = await Promise.race([broker.child.ended.then(() => ""), this.#untilUseless(broker)]);
    const isAbandoned = !!whyAbandoned && broker.child.isRunning;
    if (isAbandoned && !this.role.isFinished) this.#pod.say(whyAbandoned);
    for (const id of runner.processes.keys()) runner.handle({ type: "orphaned", id });
    await until(() => !runner.member.isStoppingAny);
    await broker.kill();
    const [code, hadJoined] = [isAbandoned ? 0 : broker.child.code!, this.#hasJoined];
    this.#parent = undefined;
    this.#tellLead();
    // After the work the pod is about to be removed, so status should not report a worker that is joining. Kueue would
    // evict the Job for an unready pod.
    if (!this.role.isFinished && !this.#pod.isQueued) this.#pod.isReady = false;
    return { code, hadJoined };
  }

  async #awaitJoin(broker: Broker): Promise<void> {
    await broker.untilListening();
    await poll(async () => !broker.child.isRunning || (await seesJoin(broker)), 100);
    if (!broker.child.isRunning) return;
    [this.#parent, this.#pod.isReady] = [new ParentConnection(broker), !this.#isDrained];
    this.#tellLead();
  }

  /** A broker takes minutes to give up on a lead that was killed. This resolves with a reason as soon as it is of no more use. */
  async #untilUseless(broker: Broker): Promise<string> {
    const { uplink } = this.role;
    const { child } = broker;
    if (this.#pod.settings.isRemote) {
      for (let misses = 0; misses < 4 && child.isRunning; await sleep(3000 + 10 * this.#pod.settings.maxSize))
        misses = uplink.isAnswering || (await this.#isLeadUp()) ? 0 : misses + 1;
      return leadIsGone;
    }
    const { lead } = uplink;
    const isOver = (): boolean => !child.isRunning || uplink.lead !== lead;
    // Flux does not send again what a broken connection has dropped. So after a silence before the quorum, the lead may
    // never hear that this broker is up, and it must start afresh.
    await until(() => isOver() || this.#leadBroker.hasQuorum || !uplink.isAnswering);
    await until(() => isOver() || uplink.isAnswering);
    await until(() => isOver() || this.#leadBroker.hasQuorum, 1000);
    if (this.#leadBroker.hasQuorum) await this.#untilConnectionBreaks(isOver);
    return isOver() ? leadIsGone : "the broker's connection was interrupted; starting it again";
  }

  /** The broker's connection is checked once the link has been steady for a while, at first and after each silence. */
  async #untilConnectionBreaks(isOver: () => boolean): Promise<void> {
    const { uplink } = this.role;
    const isDisturbed = (): boolean => isOver() || !uplink.isAnswering;
    while (!isOver()) {
      await until(() => isOver() || (this.#hasJoined && uplink.isAnswering));
      if (!(await until(isDisturbed, settleMs)) && (await this.#parent?.hasBroken())) return;
      await until(isDisturbed);
    }
  }

  /** A copy of the configuration, as the hooks have left it, with the lead's name replaced by its address. */
  #configFor(config: string, address: string | undefined): string {
    const { leadAddress } = fluxSettingsOf(this.#pod.settings);
    if (!address || !leadAddress || typeAt(config) !== "folder") return config;
    const copy = `${this.#pod.stateFolder}/config`;
    removeTree(copy);
    makeFolders(copy);
    for (const name of namesIn(config).filter((each) => typeAt(`${config}/${each}`) === "file")) {
      const text = readText(`${config}/${name}`) ?? "";
      writeFile(
        `${copy}/${name}`,
        text.replaceAll(`tcp://${leadAddress}:`, `tcp://${isIpv4(address) ? address : `[${address}]`}:`),
      );
    }
    return copy;
  }

  #tellLead(): void {
    this.role.uplink.lead?.link.send<FluxMessage>({ type: "worker-broker", hasJoined: this.#hasJoined });
  }
}
