import { Lead } from "../../../src/agent/decide/lead.ts";
import { hasWorkEnded, nextState } from "../../../src/agent/decide/life.ts";
import { LeadNotices } from "../../../src/agent/decide/notices.ts";
import { Admission } from "../../../src/agent/link/greeting.ts";
import { heartbeatMs, Link } from "../../../src/agent/link/link.ts";
import { Attempt } from "./attempt.ts";
import { carry } from "./network.ts";
import { Pod, patienceMs, window } from "./pod.ts";

/** The lead also stands in for `Hub`, `Coordinator` and the log, around the real `Admission`, `Link` and `Lead`. */
export class LeadPod extends Pod {
  members = new Map();
  /** The attempts that this lead has begun. */
  attempts = [];
  /** The output that waits for the log's reader, which reads nothing until `readerStallsUntil`. */
  unwritten = [];
  readerStallsUntil = 0;
  #admission = new Admission(this.introduction);
  #planned;
  #isExiting = false;

  constructor(world) {
    super(world, 0);
    this.lead = new Lead(world.rules);
    this.notices = new LeadNotices(this.lead, world.rules.mode);
    this.#linkOwnPod();
    this.every(1000, () => {
      this.#writeLog();
      this.tell({ type: "tick", isOutputHeldBack: this.unwritten.length > 0 });
      world.truth.checkMemory(this);
    });
    this.every(heartbeatMs(1), () => {
      for (const { link, rank } of this.members.values()) {
        link.expire(this.now);
        if (rank !== 0) link.sendHeartbeat();
      }
    });
  }

  /** An elastic runtime has a quorum of its own to wait for. */
  launch() {
    super.launch();
    const { isElastic, size } = this.world.rules;
    this.until(
      () => !isElastic || this.lead.ready.size === size,
      Infinity,
      () => this.tell({ type: "start" }),
    );
  }

  leave() {
    this.tell({ type: "stop" });
    this.handle({ type: "leave" });
    this.after(this.stopMs, () => this.#finish());
  }

  accept(socket) {
    let isGreeted = false;
    this.after(11_000, () => isGreeted || socket.close());
    socket.onMessage = (hello) => {
      isGreeted = true;
      this.world.trace.message(hello.member.pod, this.name, hello);
      const holder = this.members.get(hello.member.rank);
      const answer = this.#admission.answer(hello, holder, !!holder?.link.isAnswering(this.now, patienceMs));
      socket.send(answer);
      if (answer.type === "refused") return socket.close();
      if (answer.isResumed) return carry(holder.link, socket, hello.link.received);
      holder?.link.end();
      carry(this.#add(socket.peer.pod), socket, 0);
    };
  }

  tell(event) {
    for (const action of this.lead.handle(event, this.now)) this.#perform(action);
  }

  #perform(action) {
    const { random, trace, truth } = this.world;
    if (action.type === "send") this.members.get(action.rank)?.link.send(action.order);
    else if (action.type === "plan") {
      this.#planned = new Attempt(this, action.attempt);
      this.after(random.duration(500), () => this.tell({ type: "planned", plan: this.#planned.plan() }));
    } else if (action.type === "review") {
      trace.note(this.name, `finds ${JSON.stringify(action.verdict)}`);
      this.after(random.duration(500), () =>
        this.tell({ type: "reviewed", review: this.attempts.at(-1).review() }),
      );
    } else if (action.type === "examine") {
      this.after(random.duration(20_000), () => this.tell({ type: "examined" }));
    } else if (action.type === "begin") {
      this.attempts.push(this.#planned);
      this.report.attempts = action.attempt;
      truth.noteAttempt(this);
    } else if (action.type === "say") trace.note(this.name, `says "${action.message}"`);
    else if (action.type === "result") this.#takeResult(action.report);
    else this.#finish();
  }

  #takeResult(report) {
    this.world.trace.note(this.name, `has the result ${JSON.stringify(report)}`);
    if (report.exitCode !== undefined) this.life = nextState(this.life, "endWork");
    if (!hasWorkEnded(this.life)) return;
    Object.assign(this.report, report);
    this.world.truth.checkResult(this);
  }

  /** As the supervisor does, this stops any tasks of work that has no result, says goodbye, and empties the log. */
  #finish() {
    if (this.#isExiting) return;
    this.#isExiting = true;
    this.after(1, () => {
      if (!hasWorkEnded(this.life)) this.stop();
      for (const { link, rank } of this.members.values()) if (rank !== 0) link.sayGoodbye();
      this.until(
        () => this.unwritten.length === 0,
        Infinity,
        () => {
          this.world.truth.checkOutput(this);
          this.exit();
        },
      );
    });
  }

  #linkOwnPod() {
    const ends = [this.#add(this), new Link(window)];
    const carriers = [1, 0].map((other) => ({
      send: (message) => this.after(0, () => ends[other].receive(carriers[other], message, this.now)),
      close: () => undefined,
    }));
    for (const [at, end] of ends.entries()) end.attach(carriers[at], 0, this.now);
    this.adopt(ends[1], this.name);
  }

  #add(pod) {
    const member = { ...pod.introduction, link: new Link(window), truth: pod };
    const { rank, link } = member;
    this.members.set(rank, member);
    link.onMessage = (message) => {
      if (message.type === "output") return this.#takeOutput(message, member);
      this.world.trace.message(pod.name, this.name, message);
      if (message.type === "event" && message.attempt === this.attempts.length)
        this.attempts.at(-1).hear(pod, message.event);
      this.tell({ ...message, member, rank });
    };
    link.onEnd = () => {
      this.world.truth.noteLinkEnd(this, pod);
      this.members.delete(rank);
      this.tell({ type: "gone", rank });
    };
    return link;
  }

  #takeOutput(message, { rank, link }) {
    this.tell({ type: "output", rank, id: message.id, stream: 1, text: `${message.serial}\n` });
    this.unwritten.push({ message, link });
    this.#writeLog();
  }

  #writeLog() {
    if (this.world.clock.now < this.readerStallsUntil) return;
    for (const { message, link } of this.unwritten.splice(0)) {
      this.world.truth.noteLogged(message);
      link.consume("output", message);
    }
  }
}
