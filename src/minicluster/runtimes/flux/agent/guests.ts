import { isAlwaysOwn } from "../../../../agent/decide/environment.ts";
import type { Role } from "../../../../agent/roles.ts";
import { exists, removeTree, replaceFile, writeFile } from "../../../../agent/system/files.ts";
import { host } from "../../../../agent/system/host.ts";
import { every, sleep } from "../../../../agent/system/loop.ts";
import { runCommand } from "../../../../agent/system/processes.ts";
import { Stream } from "../../../../agent/system/stream.ts";
import type { Tracked } from "../../../../agent/work/tracked.ts";
import { textOf } from "../../../../protocol/bytes.ts";
import { describeExit } from "../../../../protocol/signals.ts";
import type { FluxMessage } from "./settings.ts";

/** Tasks that are about to end by themselves get this long to do so, and so keep their own exit codes. */
const failedJobMs = 3000;

/**
 * The tasks of Flux's jobs that do not run under the wrapper, such as those that a launcher script submits. `../tasks.lua`
 * says when they start and end, and reads from the agent's folder what it must know. Its comment lists both.
 */
export class Guests {
  /** By process id: each task, and the instance that its job belongs to, which may be one within the MiniCluster's own. */
  readonly #tasks = new Map<number, { task: Tracked; uri: string }>();
  /** The job shells of tasks that were stopped. */
  readonly #shells = new Set<number>();
  /** What the plugin's files were last written from. */
  #written: { differences?: unknown; stops?: string } = {};
  #isUsed = false;

  constructor(private readonly role: Role) {
    const { pod, runner, uplink } = role;
    const { mode, isRemote } = pod.settings;
    writeFile(this.#path("mode"), isRemote ? "interactive" : mode);
    writeFile(this.#path("pod"), pod.introduction.pod);
    removeTree(this.#path("events"));
    host.mkfifo(this.#path("events"), 0o600);
    // A pipe that is also open for writing never reads as ended.
    void this.#readEvents(new Stream(host.open(this.#path("events"), "rwn")));
    runner.onChange = () => this.#writeFiles();
    runner.onBlockedGuest = (guest) => void this.#raiseDeadlock(guest);
    uplink.watch({ onJoin: () => this.#isUsed && this.#tellUsed() });
    every(2000, () => this.#findOrphans());
  }

  /** Whether a job shell still passes on the output of a task that was stopped, or waits for other pods' tasks. */
  get hasBusyShell(): boolean {
    return [...this.#shells].some((pid) => exists(`/proc/${pid}`));
  }

  #path(name: string): string {
    return `${this.role.pod.stateFolder}/flux-${name}`;
  }

  #writeFiles(): void {
    const { member, environment } = this.role.runner;
    if (environment && environment.differences !== this.#written.differences) {
      const rule = (name: string, leads: string | undefined): string =>
        isAlwaysOwn(name) ? "always" : leads === undefined ? "unset" : "equal";
      const records = environment.differences.map(([name, leads, own]) =>
        [name, rule(name, leads), leads ?? "", own, ""].join("\0"),
      );
      replaceFile(this.#path("variables"), records.join(""), 0o600);
    }
    const stops = [...(member.acceptsTasks ? [] : ["all"]), ...member.stoppedJobs]
      .map((each) => `${each}\n`)
      .join("");
    if (stops !== this.#written.stops) replaceFile(this.#path("stopped"), stops);
    this.#written = { differences: environment?.differences, stops };
    if (stops)
      for (const { task } of this.#tasks.values())
        if (member.wasStopped(task.id)) this.#shells.add(task.holder!);
  }

  async #readEvents(pipe: Stream): Promise<void> {
    let rest = "";
    for (let bytes; (bytes = await pipe.read()); ) {
      const lines = (rest + textOf(bytes)).split("\n");
      rest = lines.pop()!;
      for (const [type, pid, ...fields] of lines.map((line) => line.split("\t"))) {
        if (type === "started") this.#add(Number(pid), fields);
        else this.#end(Number(pid), fields.map(Number));
      }
    }
  }

  #add(pid: number, [shell, pmi, job = "", uri = "", number]: string[]): void {
    const { runner } = this.role;
    const fields = { pid, job, holder: Number(shell), pmi: pmi ? { descriptor: Number(pmi) } : undefined };
    const guest = { task: Number(number), job };
    this.#tasks.set(pid, {
      task: runner.track({ id: runner.newId(), kind: "guest", relays: [], guest, ...fields }),
      uri,
    });
    if (!this.#isUsed) this.#tellUsed();
  }

  /** `tasks` is the size of the job, if this task is the first of its pod to fail and the job must therefore end. */
  #end(pid: number, [code = 0, number = 0, tasks = 0]: number[]): void {
    const { runner } = this.role;
    const { task, uri = "" } = this.#tasks.get(pid) ?? {};
    this.#tasks.delete(pid);
    if (!task) return;
    const wasStopped = !runner.processes.has(task.id) || runner.member.wasStopped(task.id);
    const isOutOfMemory = runner.end(task, code);
    if (wasStopped || !tasks) return;
    runner.tell({
      type: "guest-failed",
      failure: { job: task.job!, task: number, code, cause: isOutOfMemory ? "memory" : "own" },
    });
    if (tasks > 1)
      void sleep(failedJobMs).then(() =>
        this.#flux(uri, "raise", "--type=task-failed", task.job!, `task ${number} ${describeExit(code)}`),
      );
  }

  async #raiseDeadlock({ pid, job = "" }: Tracked): Promise<void> {
    const uri = this.#tasks.get(pid)?.uri ?? "";
    const ended = /shell\.task-exit.* rank=(\d+)/.exec(
      await this.#flux(uri, "eventlog", "-p", "guest.exec.eventlog", job),
    )?.[1];
    if (ended)
      await this.#flux(
        uri,
        "raise",
        "--type=deadlock",
        job,
        `task ${ended} ended without calling MPI_Init, in which others wait for it`,
      );
  }

  async #flux(uri: string, ...args: string[]): Promise<string> {
    const { state } = this.role.pod;
    return (
      await runCommand(
        ["flux", "job", ...args],
        { ...state, environment: { ...state.environment, FLUX_URI: uri } },
        10,
      )
    ).stdout;
  }

  /** A task whose job shell has been killed would otherwise run on. */
  #findOrphans(): void {
    const shells = new Set(Array.from(this.#tasks.values(), ({ task }) => task.holder!));
    const dead = [...shells].filter((shell) => !exists(`/proc/${shell}`));
    for (const [pid, { task }] of this.#tasks) {
      if (!dead.includes(task.holder!)) continue;
      this.role.runner.handle({ type: "orphaned", id: task.id });
      this.#tasks.delete(pid);
    }
    for (const shell of this.#shells) if (!exists(`/proc/${shell}`)) this.#shells.delete(shell);
  }

  #tellUsed(): void {
    this.#isUsed = true;
    this.role.uplink.lead?.link.send<FluxMessage>({ type: "used" });
  }
}
