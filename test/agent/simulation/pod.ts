import { exitCodeOf, hasWorkEnded, nextState } from "../../../src/agent/decide/life.ts";
import { Member } from "../../../src/agent/decide/member.ts";
import { Greeter } from "../../../src/agent/link/greeting.ts";
import { heartbeatMs, Link, windowFor } from "../../../src/agent/link/link.ts";
import { carry, connect } from "./network.ts";

/** The smallest window, so that it fills often. */
export const window = windowFor(Infinity);
export const patienceMs = 3 * heartbeatMs(1);

/** What every simulated pod does: it stands in for `Runner` and the supervisor, around the real `Member`. */
export class Pod {
  life = "preparing";
  report = {};
  isAlive = true;
  isToldToStop = false;
  isGivenUp = false;
  /** The pod's node is cut off until this time. */
  cutOffUntil = 0;
  sockets = new Set();
  processes = new Map();
  lastId = 0;
  link;
  #isTicking = false;

  constructor(world, rank) {
    this.world = world;
    this.rank = rank;
    this.name = `c-${rank}${"'".repeat(world.pods.filter((pod) => pod.rank === rank).length)}`;
    // No two nodes have quite the same time.
    this.skew = world.random.upTo(500);
    this.introduction = { rank, pod: this.name, node: "node", incarnation: this.name, startedAt: this.now };
    this.member = new Member(world.rules.graceSeconds);
    this.after(world.random.duration(3000), () => {
      this.life = nextState(this.life, "launch");
      if (this.life === "running") this.launch();
    });
  }

  get now() {
    return this.world.clock.now + this.skew;
  }

  get isCutOff() {
    return this.world.clock.now < this.cutOffUntil;
  }

  get stopMs() {
    return this.world.rules.graceSeconds * 1000 + 5000;
  }

  canReach(other) {
    return other === this || (!this.isCutOff && !other.isCutOff);
  }

  after(milliseconds, call) {
    this.world.clock.after(milliseconds, () => this.isAlive && call());
  }

  every(milliseconds, call) {
    this.after(milliseconds, () => {
      this.every(milliseconds, call);
      call();
    });
  }

  until(holds, milliseconds, call) {
    if (holds() || milliseconds <= 0) call();
    else this.after(100, () => this.until(holds, milliseconds - 100, call));
  }

  launch() {
    this.handle({ type: "prepared" });
  }

  handle(event) {
    const actions = this.member.handle(event, this.now);
    for (const action of actions) if (action.type === "send") this.link?.send(action.message);
    for (const action of actions) this.#perform(action);
    if (this.#isTicking || !this.member.isStoppingAny) return;
    this.#isTicking = true;
    this.after(100, () => {
      this.#isTicking = false;
      this.handle({ type: "tick" });
    });
  }

  adopt(link, leadName) {
    this.link = link;
    link.onMessage = (order) => {
      this.world.trace.message(leadName, this.name, order);
      this.handle({ type: "order", order });
    };
    link.onEnd = () => {
      this.world.trace.note(this.name, `loses its link to ${leadName}`);
      this.link = undefined;
      this.handle({ type: "unlinked" });
      this.handle({ type: "abandon" });
    };
    this.handle({ type: "linked" });
  }

  /** The kubelet's signal. */
  stop() {
    if (this.isToldToStop || !this.isAlive) return;
    this.isToldToStop = true;
    this.world.trace.note(this.name, "is told to stop");
    this.life = nextState(this.life, "stop");
    if (!hasWorkEnded(this.life)) this.leave();
  }

  /** Ends the container. One that is killed has no exit code of its own. */
  exit(isKilled = false) {
    if (!this.isAlive) return;
    this.isAlive = false;
    this.code = isKilled ? undefined : exitCodeOf(this.life, this.report);
    this.world.trace.note(this.name, isKilled ? "is killed" : `exits with ${this.code}`);
    for (const process of this.processes.values()) process.end(137, "pod");
    for (const socket of this.sockets) {
      if (isKilled && this.world.random.chance(0.5)) socket.cut();
      socket.close();
    }
  }

  #perform(action) {
    const process = this.processes.get(action.id);
    if (action.type === "begin") {
      this.attempt = action.setup.truth;
      this.attempt.linkOf.set(this, this.link);
    } else if (action.type === "start") this.attempt.start(this, action.step);
    else if (action.type === "signal") process.signal();
    else if (action.type === "kill") this.after(1, () => process.end(137, "kill"));
    else if (action.type === "forget") this.processes.delete(action.id);
    else if (action.type === "sweep") this.after(1, () => this.#sweep());
  }

  #sweep() {
    for (const process of this.processes.values()) if (process.kind !== "guest") process.end(137, "sweep");
    this.after(this.world.random.duration(200), () => this.handle({ type: "swept" }));
  }
}

/** A worker also stands in for `Uplink`, around the real `Greeter` and `Link`. */
export class Worker extends Pod {
  #greeter = new Greeter(this.introduction, "owner");

  constructor(world, rank) {
    super(world, rank);
    this.every(heartbeatMs(1), () => this.link?.expire(this.now));
    this.after(1, () => this.#dial());
  }

  leave() {
    this.handle({ type: "leave" });
    this.until(
      () => this.member.isIdle,
      this.stopMs,
      () => {
        const { link } = this;
        link?.sayGoodbye();
        this.until(
          () => !link?.carrier,
          2000,
          () => this.exit(),
        );
      },
    );
  }

  /** DNS may still give the address of a lead that has been replaced. */
  #dial() {
    const again = () => this.after(250, () => this.#dial());
    if (this.link?.isAnswering(this.now, patienceMs) || this.isCutOff) return again();
    const lead = this.world.random.pick(...this.world.pods.filter((pod) => pod.rank === 0 && pod.isAlive));
    if (!lead || !this.canReach(lead)) return again();
    const [socket, leadsEnd] = connect(this, lead);
    lead.accept(leadsEnd);
    const hello = this.#greeter.hello(this.link);
    let isAnswered = false;
    socket.send(hello);
    socket.onClose = again;
    this.after(this.#greeter.patienceMs(1), () => {
      if (isAnswered || socket.isClosed) return;
      this.#greeter.noteTimeout();
      socket.close();
    });
    socket.onMessage = (answer) => {
      isAnswered = true;
      this.world.trace.message(lead.name, this.name, answer);
      if (answer.isFinal) {
        this.link?.end();
        this.stop();
      }
      const use = answer.type === "welcome" ? this.#greeter.take(hello, answer, this.link) : "close";
      if (use === "close") return socket.close();
      if (use === "begin") {
        this.link?.end();
        this.adopt(new Link(window), lead.name);
      }
      carry(this.link, socket, answer.received);
      again();
    };
    this.world.afterHello(socket);
  }
}
