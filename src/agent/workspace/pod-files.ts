import { fileNames, type WorkspaceSettings } from "../../protocol/settings.ts";
import { describeExit } from "../../protocol/signals.ts";
import type { Uplink } from "../link/uplink.ts";
import { type Pod, PodFailure } from "../pod.ts";
import { host } from "../system/host.ts";
import { now, sleep } from "../system/loop.ts";
import { isAddress } from "../system/network.ts";
import { runCommand } from "../system/processes.ts";
import type { Assignment, ErrandName, ErrandRequest, ErrandValue, Problem, Result } from "./commands.ts";
import type { Saved, SaveRequest } from "./save.ts";

/** The lead has every pod store or load its files. It passes the workspace's address on, which a worker may not have yet. */
export type FilesOrder =
  | { type: "files"; id: number; address: string; save?: SaveRequest }
  /** The CLI has downloaded the results, so the pod need store nothing. */
  | { type: "files-taken" };

/** The value is null if the pod has stored nothing, since no work has run in it. */
export type FilesAnswer = { type: "files-done"; id: number; result: Result<Saved | null> };

/** How long a pod that starts waits for its workspace before it says so and in all. */
const quietMs = 15_000;
const startPatienceMs = 3_600_000;
/** How long a pod that is being stopped tries to reach the workspace. A workspace goes at once when its job is deleted. */
const stopPatienceMs = 4000;

/** One pod's dealings with its job's workspace. */
export class PodFiles {
  /** What the user should know of the files that the pod started with. */
  warnings: string[] = [];
  /** It is unset until the operator has made the workspace. */
  #address: string | undefined;
  #root: string | undefined;
  #isTaken = false;
  /** The attempt whose files were last stored after its tasks had ended, and what that gave. */
  #stored: { attempt: unknown; scope: SaveRequest["scope"]; saved: Saved } | undefined;
  /** Errands that use the inventory run one at a time. */
  #latest: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly pod: Pod,
    readonly settings: WorkspaceSettings,
    uplink: Uplink,
    /** Stands for the latest attempt that has begun in this pod, if any has. */
    private readonly currentAttempt: () => unknown,
  ) {
    uplink.handle<FilesOrder>({
      files: ({ id, address, save }, { link }) => {
        this.#address = address;
        void (save ? this.save(save) : this.#reload()).then((result) =>
          link.send<FilesAnswer>({ type: "files-done", id, result }),
        );
      },
      "files-taken": () => (this.#isTaken = true),
    });
  }

  get address(): string | undefined {
    const known = [
      this.pod.container.readFile(fileNames.workspaceAddress),
      this.pod.annotation("workspace-address"),
      this.#address,
    ];
    return known.find((each) => each && isAddress(each));
  }

  /** The scope that does not leave out any file which later work may need. */
  get fullScope(): SaveRequest["scope"] {
    return this.settings.keepsAll ? "all" : "matches";
  }

  describe({ kind, message }: Problem): string {
    const { name } = this.settings;
    if (kind === "unreachable") return `the workspace ${name} cannot be reached`;
    return kind === "full"
      ? `the workspace ${name} is full: ${message}`
      : `the workspace ${name}: ${message}`;
  }

  async run<Name extends ErrandName>(
    name: Name,
    request?: ErrandRequest<Name>,
  ): Promise<Result<ErrandValue<Name>>> {
    const { container, state, introduction } = this.pod;
    const assignment: Assignment = {
      address: this.address!,
      startedAt: introduction.startedAt,
      root: this.#root!,
    };
    const args = [
      "/bin/sh",
      container.path("agent"),
      "errand",
      name,
      JSON.stringify(assignment),
      JSON.stringify(request ?? null),
    ];
    const { code, stdout, stderr } = await runCommand(
      args,
      { ...container.state, folder: state.folder },
      Infinity,
    );
    if (code === 0) return JSON.parse(stdout) as Result<ErrandValue<Name>>;
    return {
      problem: {
        kind: "failed",
        message: `the ${name} in pod ${introduction.pod} ${describeExit(code)} ${stderr}`.trim(),
      },
    };
  }

  /** Runs an errand that the work cannot start without, and waits while the workspace cannot be reached. */
  async insist<Value>(errand: () => Promise<Result<Value>>): Promise<Value> {
    const { pod } = this;
    for (let since = now(), hasSaid = false; ; await sleep(Math.min(5000, 200 + (now() - since) / 10))) {
      const { value, problem } = await errand();
      if (!problem) return value;
      if (problem.kind !== "unreachable" || now() > since + startPatienceMs)
        throw new PodFailure(
          "StartFailed",
          `pod ${pod.introduction.pod} cannot get its files: ${this.describe(problem)}`,
        );
      if (hasSaid || now() < since + quietMs) continue;
      hasSaid = true;
      pod.say(
        `waiting, since ${this.describe(problem)}; if its pod is up, a NetworkPolicy may close its port ${this.settings.port}`,
      );
    }
  }

  /** Gets the files that the pod starts with. This comes before the first hook. */
  async load(): Promise<void> {
    this.#root = host.realpath(this.pod.state.folder);
    if (!this.address) return;
    this.warnings = await this.insist(() => this.run("load", { isFirst: true }));
    if (this.pod.container.rank === 0) for (const warning of this.warnings) this.pod.warn(warning);
  }

  save(request: SaveRequest): Promise<Result<Saved | null>> {
    return this.#inTurn(async () => {
      const [attempt, stored] = [this.currentAttempt(), this.#stored];
      if (!attempt) return { value: null };
      // The `post` hook may write files after the tasks have ended.
      const key = this.pod.life === "finished" ? "finished" : attempt;
      if (stored?.attempt === key && (stored.scope === "all" || request.scope === "matches"))
        return { value: stored.saved };
      const result = await this.run("save", request);
      if (result.value && request.isFinal)
        this.#stored = { attempt: key, scope: request.scope, saved: result.value };
      return result;
    });
  }

  /** Stores the files of a pod that is about to exit. */
  async saveBeforeExit(): Promise<void> {
    if (!this.address || this.#isTaken) return;
    for (const since = now(); ; await sleep(500)) {
      const { problem } = await this.save({ scope: this.fullScope, isFinal: true });
      if (problem?.kind === "unreachable" && now() < since + stopPatienceMs) continue;
      if (problem) this.pod.warn(`this pod's latest files are not stored: ${this.describe(problem)}`);
      return;
    }
  }

  #reload(): Promise<Result<null>> {
    return this.#inTurn(async () => {
      const { problem } = await this.run("load", { isFirst: false });
      return problem ? { problem } : { value: null };
    });
  }

  #inTurn<Value>(errand: () => Promise<Value>): Promise<Value> {
    return (this.#latest = this.#latest.then(errand)) as Promise<Value>;
  }
}
