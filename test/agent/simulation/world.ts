import { lostExitCode } from "../../../src/protocol/report.ts";
import { Clock, Random } from "./clock.ts";
import { LeadPod } from "./lead-pod.ts";
import { Worker } from "./pod.ts";
import { Trace } from "./trace.ts";
import { Truth } from "./truth.ts";

/** Every fault and every task is over long before this time. */
const horizonMs = 900_000;

function chooseRules(random) {
  const style = random.pick("direct", "launcher", "script", "elastic");
  return {
    style,
    mode: style === "script" ? "launcher" : "submit",
    isElastic: style === "elastic",
    size: random.pick(1, 2, 2, 3, 3, 4),
    tasksPerPod: random.pick(1, 2),
    isCoupled: random.chance(0.5),
    failureRate: random.pick(0, 0, 0.1, 0.4),
    retries: random.pick(0, 0, 1, 2),
    backoffLimit: random.pick(0, 1, 6, 6),
    graceSeconds: random.pick(0, 2, 10, 30),
    stallSeconds: style === "direct" ? random.pick(undefined, 25) : undefined,
  };
}

/** What can befall a pod, or the whole cluster. */
const faults = {
  kill(world, pod) {
    world.truth.losses++;
    pod.exit(true);
  },
  evict(world, pod) {
    world.truth.losses++;
    world.tellKubelet(pod);
  },
  cutConnections(_, pod) {
    for (const socket of [...pod.sockets]) socket.cut();
  },
  cutOffNode(world, pod) {
    const { clock, random } = world;
    const milliseconds = random.pick(
      random.duration(5000),
      8000 + random.upTo(8000),
      random.upTo(90_000),
      Infinity,
    );
    pod.cutOffUntil = Math.max(pod.cutOffUntil, clock.now + milliseconds);
    world.trace.note("fault", `${pod.name} is cut off for ${milliseconds} ms`);
    if (random.chance(0.4)) faults.cutConnections(world, pod);
    if (random.chance(0.5)) clock.after(5000 + random.upTo(30_000), () => world.giveUp(pod));
  },
  stallReader(world) {
    world.lead.readerStallsUntil = world.clock.now + world.random.upTo(60_000);
  },
  suspend: (world) => world.suspend(),
  shutDownRuntime({ lead, rules }) {
    if (!rules.isElastic || !lead.isAlive || lead.attempts.length === 0) return;
    lead.isShutDown = true;
    lead.tell({ type: "shutdown" });
  },
};

/** One MiniCluster, from a seed. This class plays Kubernetes and the faults. */
class World {
  clock = new Clock();
  trace = new Trace(this.clock);
  truth = new Truth(this);
  /** Every pod that there has been, and the latest of each rank. */
  pods = [];
  current = [];
  suspensions = 0;
  isSuspending = false;

  constructor(seed) {
    const random = (this.random = new Random(seed));
    this.rules = chooseRules(random);
    this.latency = random.pick(2, 20, 200);
    this.trace.note("rules", JSON.stringify(this.rules));
    for (let rank = 0; rank < this.rules.size; rank++) this.#startPod(rank);
    for (let count = random.pick(0, 1, 1, 2, 3, 5), at = 0; count > 0; count--) {
      at += random.pick(random.duration(30_000), random.upTo(8000));
      this.clock.after(at, () => this.#injectFault());
    }
    this.#reconcile();
  }

  get lead() {
    return this.current[0];
  }

  get isEnded() {
    return this.lead.report.exitCode !== undefined && !this.lead.isGivenUp;
  }

  /** A connection is most fragile while it is being greeted, so some are cut just then, but never two in a row. */
  afterHello(socket) {
    const { pod } = socket;
    pod.wasGreetingCut = !pod.wasGreetingCut && this.random.chance(0.3);
    if (pod.wasGreetingCut) this.clock.after(this.random.duration(2 * this.latency), () => socket.cut());
  }

  /** A kubelet on a node that is cut off hears nothing until the node returns. */
  tellKubelet(pod) {
    // A pod that was given up may have returned to the work, which then loses it a second time.
    if (!pod.isCutOff && pod.isGivenUp) this.truth.losses++;
    if (!pod.isCutOff) pod.stop();
    else if (pod.cutOffUntil < Infinity) this.clock.after(1000, () => this.tellKubelet(pod));
  }

  /** What `nodeLoss` does. The kubelet takes a while to learn of it when the node returns. */
  giveUp(pod) {
    if (!pod.isCutOff || pod.isGivenUp) return;
    this.trace.note("operator", `gives ${pod.name} up`);
    pod.isGivenUp = true;
    this.truth.losses++;
    if (pod.cutOffUntil < Infinity)
      this.clock.after(pod.cutOffUntil - this.clock.now + this.random.upTo(20_000), () =>
        this.tellKubelet(pod),
      );
  }

  suspend() {
    if (this.isSuspending) return;
    this.isSuspending = true;
    this.suspensions++;
    for (const pod of this.current) this.clock.after(this.random.upTo(3000), () => this.tellKubelet(pod));
    // A lead that is cut off cannot tell a suspension from the loss of its workers.
    this.clock.after(3000, () => (this.truth.losses += Number(this.lead.cutOffUntil > 0) * this.rules.size));
  }

  #injectFault() {
    const pod = this.random.pick(...this.current, this.current.at(-1));
    const names = Object.keys(faults);
    const name = this.random.pick(...names, ...names.slice(0, 4), names[3]);
    if (!pod.isAlive) return;
    this.trace.note("fault", faults[name].length > 1 ? `${name} ${pod.name}` : name);
    faults[name](this, pod);
  }

  #startPod(rank) {
    this.current[rank] = rank === 0 ? new LeadPod(this) : new Worker(this, rank);
    this.pods.push(this.current[rank]);
    this.trace.note(this.current[rank].name, "starts");
  }

  /** The Job replaces a pod once it is known to have stopped, and resumes once every pod has. */
  #reconcile() {
    const isGone = (pod) =>
      pod.isGivenUp || (!pod.isAlive && !pod.isCutOff && (pod.code ?? lostExitCode) === lostExitCode);
    if (this.current.every(isGone)) this.isSuspending = false;
    for (const pod of this.current) if (isGone(pod) && !this.isSuspending) this.#startPod(pod.rank);
    this.clock.after(1000 + this.random.upTo(15_000), () => this.#reconcile());
  }
}

/** Runs one seed. `problem` is what went wrong, if anything did. */
export function simulate(seed) {
  const world = new World(seed);
  const { clock, trace, rules } = world;
  const hasExited = () => world.isEnded && world.lead.code !== undefined;
  try {
    clock.runUntil(() => hasExited() || clock.now > horizonMs);
    if (!hasExited()) world.truth.checkWait(world.lead);
  } catch (problem) {
    return { problem, trace };
  }
  const { exitCode, reason } = world.lead.report;
  return {
    trace,
    style: rules.style,
    outcome: hasExited() ? (reason ?? (exitCode ? "failure" : "success")) : "waits",
  };
}
