import { bytesOf, hexOf } from "../protocol/bytes.ts";
import type { ProcessState } from "../protocol/control.ts";
import type { Introduction } from "../protocol/link.ts";
import { formatReport, type Report, type ReportReason } from "../protocol/report.ts";
import type { Annotation, Settings } from "../protocol/settings.ts";
import { fileNames } from "../protocol/settings.ts";
import type { Container } from "./container.ts";
import { ControlSocket } from "./control-socket.ts";
import { hasWorkEnded, type LifeEvent, type LifeState, nextState } from "./decide/life.ts";
import { Log } from "./output/log.ts";
import { Relay } from "./output/relay.ts";
import { Spool } from "./output/spool.ts";
import { Cgroup } from "./system/cgroup.ts";
import { randomBytes, readText, withFile, writeAll } from "./system/files.ts";
import { host, orNothing } from "./system/host.ts";
import { now } from "./system/loop.ts";
import { isIpv4 } from "./system/network.ts";
import { pipeFromChild, runCommand } from "./system/processes.ts";

/** A fault that a new pod would have too. It fails the whole MiniCluster. */
export class PodFailure extends Error {
  constructor(
    readonly reason: ReportReason,
    message: string,
    /** The exit code of the process that failed, and more fields for the report. */
    readonly details: { code?: number; report?: Report; isLogged?: boolean } = {},
  ) {
    super(message);
  }
}

/** Asks for a new pod, within `backoffLimit`. `code` is the exit code of the process that was lost, if one was. */
export class PodLoss extends Error {
  constructor(
    message: string,
    readonly code?: number,
  ) {
    super(message);
  }
}

/** The launchers use IPv4 where a pod has both kinds of address. */
function introduce({ rank, state }: Container): Introduction {
  const {
    MUSTER_POD_NAME = "",
    MUSTER_NODE_NAME = "",
    MUSTER_POD_IP = "",
    MUSTER_POD_IPS = "",
  } = state.environment;
  return {
    rank,
    pod: MUSTER_POD_NAME,
    node: MUSTER_NODE_NAME,
    address: MUSTER_POD_IPS.split(",").find(isIpv4) ?? MUSTER_POD_IP,
    // A pod on the node's network may have very many.
    addresses: (orNothing(() => host.addressesOf()) ?? [])
      .filter((each) => !/^(127\.|::1$|fe80:)/.test(each))
      .slice(0, 16),
    incarnation: hexOf(randomBytes(8)),
    startedAt: now(),
  };
}

/** The main container of one pod: what the parts of the agent share. */
export class Pod {
  readonly settings: Settings;
  readonly rank: number;
  readonly isLead: boolean;
  readonly owner: string;
  readonly introduction: Introduction;
  /** The folder of the agent's own files. It is in memory, so a full disk cannot hide a result. */
  readonly stateFolder: string;
  readonly control: ControlSocket;
  readonly spool: Spool | undefined;
  readonly log: Log;
  /** The descriptor to which hooks and a runtime's own processes write, and the relay that takes that to the log. */
  readonly ownOutput: number;
  readonly ownRelay: Relay;
  readonly report: Report = {};
  readonly cgroup = new Cgroup();

  life: LifeState = "preparing";
  /** The name of the latest hook. */
  hook: string | undefined;
  /** Whether the pod has joined the cluster. A running pod can join, leave and join again. */
  isReady = false;
  /** What a process of the user's starts with. The hooks change it. */
  state: ProcessState;
  /** How many of the container's kills for lack of memory have been blamed on a process. */
  explainedMemoryKills = 0;
  #reportLength = 0;

  constructor(
    readonly container: Container,
    /** The secret that only this MiniCluster's pods have. */
    readonly key: Uint8Array,
  ) {
    const { settings } = container;
    [this.settings, this.rank, this.state] = [settings, container.rank, container.state];
    this.isLead = this.rank === 0 && !settings.isRemote;
    this.owner = container.state.environment.MUSTER_OWNER ?? "";
    this.introduction = introduce(container);
    this.stateFolder = container.stateFolder;
    this.control = new ControlSocket(container.socketPath);
    this.spool = this.isLead
      ? new Spool(`${settings.paths.shared}/muster-output`, settings.isReaderExpected)
      : undefined;
    const onCount = (linesSoFar: number): void => this.addToReport({ linesSoFar });
    this.log = new Log({ spool: this.spool, isQuiet: settings.logging.quiet, onCount });
    const [pipe, writeEnd] = pipeFromChild();
    const write = (bytes: Uint8Array): void => this.log.write({ stream: 1, bytes });
    this.ownOutput = writeEnd;
    this.ownRelay = new Relay(pipe, { hasRoom: () => this.log.hasRoom, write }, { keepsLinesWhole: false });
  }

  get hasWorkEnded(): boolean {
    return hasWorkEnded(this.life);
  }

  /** Whether the cluster has no work of its own, and stays up to take jobs. */
  get isStanding(): boolean {
    return this.settings.mode === "interactive";
  }

  /** Whether Kueue has admitted this pod. It evicts a Job whose pods stay unready. */
  get isQueued(): boolean {
    return !!this.annotation("workload");
  }

  handle(event: LifeEvent): void {
    this.life = nextState(this.life, event);
  }

  /**
   * The termination message is rewritten each time, so that it is whole even if the container is killed. Blank lines cover
   * the rest of a longer one, since a file that is first emptied could stay so.
   */
  addToReport(fields: Report): void {
    Object.assign(
      this.report,
      Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
    );
    const text = formatReport(this.report).padEnd(this.#reportLength, "\n");
    const flags = this.#reportLength ? "w" : "wct";
    this.#reportLength = text.length;
    orNothing(() => withFile(host.open(this.settings.paths.report, flags), (file) => writeAll(file, text)));
  }

  /** Prints a message of Muster's, after what the hooks have printed so far. */
  warn(message: string): void {
    this.ownRelay.catchUp();
    this.log.write({ stream: 2, bytes: bytesOf(`muster: ${message}\n`) });
  }

  /** As `warn`, for a message that a quiet log leaves out. */
  say(message: string): void {
    if (!this.settings.logging.quiet) this.warn(message);
  }

  /** Prints the time since `began`, if `logging.timed` is set, in the form that the Flux Operator's users parse. */
  printTime(label: string, began: number): void {
    if (!this.settings.logging.timed) return;
    const ms = now() - began;
    const [hours, minutes, seconds, hundredths] = [
      ms / 3_600_000,
      (ms / 60_000) % 60,
      (ms / 1000) % 60,
      (ms / 10) % 100,
    ].map(Math.floor);
    const two = (value = 0): string => String(value).padStart(2, "0");
    const time = hours
      ? `${hours}:${two(minutes)}:${two(seconds)}`
      : `${minutes}:${two(seconds)}.${two(hundredths)}`;
    this.ownRelay.catchUp();
    this.log.print(`FLUXTIME ${label} wall time ${time}\n`);
  }

  /** An annotation of this pod. The operator may never set it, and others can set it to anything. */
  annotation(name: Annotation): string {
    return (readText(`${this.settings.paths.annotations}/${name}`, 100) ?? "").trim();
  }

  /** An annotation that holds a number, if it does. */
  numberAnnotation(name: Annotation): number | undefined {
    const text = this.annotation(name);
    return /^\d{1,12}$/.test(text) ? Number(text) : undefined;
  }

  /** How often earlier leads started the work, by the word of the operator or of a worker. */
  get earlierAttempts(): number {
    return Math.max(this.numberAnnotation("earlier-attempts") ?? 0, this.report.earlierAttempts ?? 0);
  }

  /**
   * The size that was last asked for, if the cluster was ever resized. The annotation arrives at once, and the copy in the
   * ConfigMap serves a lead that is replaced while the operator is down.
   */
  get wantedSize(): number | undefined {
    return this.numberAnnotation("size") || Number(this.container.readFile(fileNames.size)) || undefined;
  }

  /** A name's addresses, with those of IPv4 first. Another process asks DNS, since that blocks. */
  async resolve(name: string): Promise<string[]> {
    const { stdout } = await runCommand(
      [...this.container.helperArgs, "resolve", name],
      { ...this.container.state, folder: "/" },
      20,
    );
    const addresses = stdout.split("\n").filter(Boolean);
    return [...addresses.filter(isIpv4), ...addresses.filter((each) => !isIpv4(each))];
  }
}
