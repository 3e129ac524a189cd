const largePiece = new Uint8Array(20_000);

/** A simulated process. It knows how it really ended, which is what the agents' beliefs are checked against. */
export class Process {
  /** `ownEnd`, `signal`, `kill`, `sweep` or `pod`, once it has ended. */
  endedBy;
  code;
  signalledAt;
  printed = 0;
  logged = 0;

  /** `isWork` is set if the process is, or holds, a task or a script of the user's. */
  constructor(pod, attempt, { isWork, ...fields }) {
    Object.assign(this, fields, { pod, attempt, isWork, id: ++pod.lastId });
    this.name = `${this.kind}${this.numbers ? ` ${this.numbers.task}` : ""}`;
    pod.processes.set(this.id, this);
    pod.world.truth.noteStart(this);
    pod.handle({ type: "started", id: this.id, ...fields });
  }

  get isRunning() {
    return !this.endedBy;
  }

  get hasSucceeded() {
    return this.endedBy === "ownEnd" && this.code === 0;
  }

  /** Makes a call later, unless the process has ended or been signalled by then. */
  after(milliseconds, call) {
    this.pod.after(milliseconds, () => this.isRunning && this.signalledAt === undefined && call());
  }

  /** Repeats a call for as long as `after` would make it. */
  repeat(call) {
    this.after(20 + this.pod.world.random.upTo(600), () => {
      call();
      this.repeat(call);
    });
  }

  /** Prints a piece after each pause, and then calls `onDone`. It blocks while the link has no room. */
  print(count, pause, onDone) {
    if (count === 0) return onDone();
    const link = this.attempt.linkOf.get(this.pod);
    if (!link.hasRoom("output")) return this.after(200, () => this.print(count, pause, onDone));
    const bytes = largePiece.subarray(0, this.pod.world.random.pick(10, largePiece.length));
    link.sendOn("output", {
      type: "output",
      id: this.id,
      stream: 1,
      bytes,
      process: this,
      serial: this.printed++,
    });
    this.after(pause, () => this.print(count - 1, pause, onDone));
  }

  /** A task that gets the signal dies of it, saves its state and exits with 0, or ignores it. */
  signal() {
    const { random, truth } = this.pod.world;
    if (!this.isRunning) return this.#vanish();
    truth.noteSignal(this);
    const code = random.pick(143, 143, 0, 0, 1, undefined);
    if (code !== undefined) this.pod.after(random.duration(20_000), () => this.end(code, "signal"));
  }

  end(code, by = "ownEnd") {
    if (!this.isRunning) return;
    const { pod, id } = this;
    [this.code, this.endedBy] = [code, by];
    pod.world.truth.noteEnd(this);
    if (by === "pod") return;
    pod.handle({ type: "ended", id, code, isOutOfMemory: false });
    if (this.signalledAt !== undefined) this.#vanish();
    if (this.kind === "guest") return;
    pod.after(pod.world.random.pick(0, 0, 5, 3000), () => pod.handle({ type: "closed", id }));
  }

  #vanish() {
    this.pod.after(5, () => this.pod.handle({ type: "vanished", id: this.id }));
  }
}
