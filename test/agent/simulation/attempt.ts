import { Process } from "./process.ts";

/**
 * One attempt as it really goes, in one of four styles.
 * - `direct`: each pod starts its own tasks.
 * - `launcher`: a launcher starts a daemon in each worker, and the tasks through the wrapper.
 * - `script`: the user's script starts a daemon in some workers, which holds tasks that the agent cannot see.
 * - `elastic`: a script asks a runtime for a job, whose tasks are guests in some of the pods.
 */
export class Attempt {
  processes = [];
  linkOf = new Map();
  /** Whether something has gone wrong that neither a lost pod nor another process caused. */
  hasOwnFailure = false;
  /** The pods that the lead knows to have guests, and the daemons whose end it has passed to their caller. */
  podsWithGuests = new Set();
  #endedDaemons = new Set();

  constructor(lead, number) {
    Object.assign(this, { lead, number, world: lead.world, name: `attempt ${number} of ${lead.name}` });
    const { size, tasksPerPod } = this.world.rules;
    this.ranks = [...Array(size).keys()];
    this.total = size * tasksPerPod;
  }

  get tasks() {
    return this.processes.filter(({ kind, isWork }) => isWork && kind !== "script");
  }

  plan() {
    const { style } = this.world.rules;
    const steps =
      style === "direct"
        ? this.ranks.map((rank) => ({ rank, step: { kind: "task" } }))
        : [{ rank: 0, step: { kind: style === "launcher" ? "launcher" : "script" } }];
    return { setupOf: () => ({ truth: this, variables: {} }), steps };
  }

  /** An elastic runtime knows whether a job was cut short on a pod that it lost. */
  review() {
    return { isLost: this.world.rules.isElastic && this.tasks.some((task) => this.#isLost(task)) };
  }

  hear(pod, event) {
    if (event.type === "guests") this.podsWithGuests.add(pod);
    if (event.type === "ended") this.#endedDaemons.add(`${pod.name}/${event.id}`);
  }

  start(pod, { kind, holdsTasks }) {
    if (kind === "task") return this.#startShare(pod);
    const process = new Process(pod, this, { kind, holdsTasks, isWork: kind === "script" || holdsTasks });
    if (holdsTasks) this.#work(process);
    else if (kind === "daemon") this.#runDaemon(process);
    else if (kind === "launcher") this.#runLauncher(process);
    else process.after(this.world.random.duration(8000), () => this.#runScript(process));
  }

  #startShare(pod) {
    const { tasksPerPod } = this.world.rules;
    for (let localTask = 0; localTask < tasksPerPod; localTask++) {
      const numbers = { task: pod.rank * tasksPerPod + localTask, tasks: this.total, localTask };
      this.#work(new Process(pod, this, { kind: "task", numbers, isWork: true }));
    }
  }

  /** Coupled tasks also fail when they notice that another has. */
  #work(task) {
    const { random, rules } = this.world;
    const pieces = task.kind === "guest" ? 0 : random.pick(1, 2, 5, 40);
    const finish = () => (random.chance(rules.failureRate) ? this.#fail(task) : task.end(0));
    task.print(pieces, Math.ceil(random.duration(20_000) / (pieces || 1)), () =>
      task.after(random.duration(pieces ? 100 : 20_000), finish),
    );
    if (!rules.isCoupled) return;
    task.repeat(() => this.tasks.some((other) => this.#isSeenBroken(task, other)) && task.end(1));
  }

  #fail(process) {
    this.hasOwnFailure = true;
    process.end(this.world.random.pick(1, 3, 75, 139));
  }

  #isSeenBroken(watcher, other) {
    return !other.isRunning && !other.hasSucceeded && watcher.pod.canReach(other.pod);
  }

  #isLost({ pod, endedBy, hasSucceeded, signalledAt }) {
    if (pod.isGivenUp) return true;
    const hasLostLink = this.linkOf.get(pod)?.hasEnded;
    return (
      !hasSucceeded && (endedBy === "pod" || (signalledAt !== undefined && (pod.isToldToStop || hasLostLink)))
    );
  }

  #askForDaemons(ranks, holdsTasks) {
    for (const rank of ranks) this.lead.tell({ type: "daemon", rank, step: { kind: "daemon", holdsTasks } });
  }

  /** The wrapper starts nothing in a pod that is being stopped. */
  #startThroughWrapper(parent) {
    const { pod } = parent;
    parent.after(this.world.random.duration(2000), () => {
      if (pod.attempt === this && pod.member.attempt && pod.member.acceptsTasks) this.#startShare(pod);
    });
  }

  #orphanTasksOf(pod) {
    for (const { id } of this.tasks.filter((task) => task.pod === pod && task.isRunning))
      pod.after(1000, () => pod.handle({ type: "orphaned", id }));
  }

  #runDaemon(daemon) {
    const launcher = this.processes.find(({ kind }) => kind === "launcher");
    this.#startThroughWrapper(daemon);
    daemon.repeat(() => {
      if (launcher.isRunning || !daemon.pod.canReach(launcher.pod)) return;
      this.#orphanTasksOf(daemon.pod);
      daemon.end(launcher.code && 1);
    });
  }

  /** A launcher hears only of tasks that succeed, and of daemons that die. It may also crash, or never exit. */
  #runLauncher(launcher) {
    const { random, rules } = this.world;
    const exitCode = random.pick(0, 0, 0, 0, 1, undefined);
    const giveUp = (end) => {
      this.#orphanTasksOf(launcher.pod);
      end();
    };
    launcher.after(random.duration(2000), () => this.#askForDaemons(this.ranks.slice(1), false));
    this.#startThroughWrapper(launcher);
    if (random.chance(rules.failureRate))
      launcher.after(random.duration(10_000), () => giveUp(() => this.#fail(launcher)));
    launcher.repeat(() => {
      const done = this.tasks.filter((task) => task.hasSucceeded && launcher.pod.canReach(task.pod));
      if (done.length === this.total && exitCode !== undefined) launcher.end(exitCode);
      else if (this.processes.some((each) => each.kind === "daemon" && this.#isSeenBroken(launcher, each)))
        giveUp(() => launcher.end(1));
    });
  }

  /** A script waits for each of its daemons or guests, and fails as soon as it sees that one has. */
  #runScript(script) {
    const { random, rules } = this.world;
    const ranks = this.ranks.filter((rank) => (rank > 0 || rules.isElastic) && random.chance(0.8));
    if (rules.isElastic) this.#runJob(script, ranks);
    else this.#askForDaemons(ranks, true);
    const isHeardOf = ({ pod, id }) =>
      rules.isElastic ? script.pod.canReach(pod) : this.#endedDaemons.has(`${pod.name}/${id}`);
    script.repeat(() => {
      script.print(Number(script.printed < 3), 0, () => undefined);
      if (
        this.tasks.some(
          (task) =>
            this.#isSeenBroken(script, task) || (rules.isElastic && task.pod.isGivenUp && task.pod.isCutOff),
        )
      )
        script.end(1);
      else if (this.tasks.filter((task) => task.hasSucceeded && isHeardOf(task)).length === ranks.length)
        script.end(0);
    });
  }

  /** The job waits in the runtime's queue until each of its ranks has a pod. */
  #runJob(script, ranks) {
    const pods = ranks.map((rank) => this.lead.members.get(rank)?.truth);
    const isUp = (pod) =>
      pod?.isAlive &&
      pod.attempt === this &&
      pod.member.attempt &&
      pod.member.acceptsTasks &&
      pod.canReach(script.pod);
    if (!pods.every(isUp)) return script.after(500, () => this.#runJob(script, ranks));
    for (const pod of pods)
      this.#work(new Process(pod, this, { kind: "guest", job: this.name, isWork: true }));
  }
}
