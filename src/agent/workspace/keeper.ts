import type { StoreProblem } from "../../protocol/notice.ts";
import type { Outcome } from "../../protocol/workspace/calls.ts";
import { describeClash } from "../../protocol/workspace/merge.ts";
import type { Lead } from "../decide/lead.ts";
import type { Hub, MemberPeer } from "../link/hub.ts";
import type { Pod } from "../pod.ts";
import { poll, sleep, until } from "../system/loop.ts";
import type { Problem, Result } from "./commands.ts";
import { logReader } from "./keep-log.ts";
import { someNames } from "./load.ts";
import type { FilesAnswer, FilesOrder, PodFiles } from "./pod-files.ts";
import type { Saved, SaveRequest } from "./save.ts";

/** How long the lead waits for a pod that does not answer at all. */
const silenceMs = 30_000;
const retryMs = 15_000;

/** What each pod has answered, by rank. A pod that was lost has no answer. */
type Answers = Map<number, Saved | null>;

/** The lead's part in keeping a job's files: it has every pod store them at the same moments, and load them together. */
export class Keeper {
  /** Why the last store has failed, if it has. */
  problem: StoreProblem | undefined;
  /** Whether the workspace has the job's end, and what is missing there if anything is. */
  stored: { missing?: string } | undefined;
  /** The ranks in which the latest attempt has run. */
  readonly #ranks = new Set<number>();
  readonly #awaited = new Map<number, (result: FilesAnswer["result"], member: MemberPeer) => void>();
  #lastId = 0;
  #isKeepingLog = false;

  constructor(
    private readonly pod: Pod,
    readonly files: PodFiles,
    private readonly hub: Hub,
    private readonly lead: Lead,
  ) {
    hub.handle<FilesAnswer>({
      "files-done": ({ id, result }, member) => this.#awaited.get(id)?.(result, member),
    });
  }

  /** Keeps the log, and stores checkpoints, from when the workspace is there until the work has ended. */
  async start(): Promise<void> {
    const { files, lead, pod } = this;
    await poll(() => files.address, 1000);
    this.#keepLog();
    const intervalMs = files.settings.checkpointSeconds * 1000;
    const scope = pod.settings.download ? "matches" : files.fullScope;
    if (!pod.settings.download && !files.settings.keepsAll) return;
    for (let stopped = 0; lead.phase.name !== "done"; ) {
      const hasStopped = (): boolean => lead.phase.name === "waiting" && lead.attempts > stopped;
      await until(hasStopped, this.problem ? Math.min(intervalMs, 4 * retryMs) : intervalMs);
      if (hasStopped()) {
        stopped = lead.attempts;
        await this.#checkpoint({ scope: files.fullScope, isFinal: true });
      } else if (lead.phase.name === "judging") await this.#checkpoint({ scope, isFinal: false });
    }
  }

  /** Gives every pod what all of them have stored so far. */
  async beforeAttempt(ranks: number[]): Promise<void> {
    const { files } = this;
    this.#ranks.clear();
    for (const rank of ranks) this.#ranks.add(rank);
    if (!files.address) return;
    await this.#checkpoint({ scope: files.fullScope, isFinal: true });
    if (await files.insist(() => files.run("begin"))) await files.insist(() => this.#order());
  }

  /** Stores the files of work that is being stopped. A worker that stays is not told to stop, and would store nothing itself. */
  async beforeExit(): Promise<void> {
    if (!this.files.address) return;
    await Promise.all([
      this.files.saveBeforeExit(),
      this.#order({ scope: this.files.fullScope, isFinal: true }),
    ]);
  }

  /** Tries once to store the files of work that has ended, and its outcome. It sets `stored`, or else `problem`. */
  async storeEnd(): Promise<void> {
    const { files, pod } = this;
    this.#keepLog();
    let { value: answers, problem } = await this.#order({ scope: files.fullScope, isFinal: true });
    // A pattern that matches nothing may be a mistake, and the pods then have the only copy of what was meant.
    const matched = new Set([...(answers?.values() ?? [])].flatMap((saved) => saved?.matched ?? []));
    if (answers && matched.size < (pod.settings.download?.patterns.length ?? 0))
      ({ value: answers, problem } = await this.#order({ scope: "all", isFinal: true }));
    if (!answers) return this.#noteProblem(problem!, "the results");
    const ranks = [...this.#ranks].filter((rank) => rank < pod.settings.maxSize);
    const sealed = await files.run("seal", { outcome: this.#outcome, ranks });
    if (sealed.problem) return this.#noteProblem(sealed.problem, "the results");
    if (files.settings.keepsAll) for (const clash of sealed.value) pod.say(describeClash(clash, someNames));
    const lost = ranks.filter((rank) => !answers.get(rank));
    const [unread] = [...answers.values()].flatMap((saved) => saved?.problems ?? []);
    const isEmpty =
      lost.length === 0 && !unread && [...answers.values()].every((saved) => saved?.isEmpty !== false);
    pod.addToReport({ results: isEmpty ? "unmatched" : "stored" });
    this.problem = undefined;
    this.stored = {
      missing: lost.length > 0 ? `rank ${lost[0]} was lost before it had stored its files` : unread,
    };
  }

  /** Calls `storeEnd` until it succeeds, whenever the workspace is there and `isDue` holds. */
  async storeEndSoon(isDue: () => boolean): Promise<void> {
    while (!this.stored) {
      await sleep(this.problem === "full" || this.problem === "failed" ? retryMs : 500);
      if (this.files.address && isDue()) await this.storeEnd();
    }
  }

  /** Tells the pods that the results are safe elsewhere. */
  dismiss(): void {
    for (const { link } of this.hub.members.values()) link.send<FilesOrder>({ type: "files-taken" });
  }

  get #outcome(): Outcome {
    const { exitCode, reason } = this.pod.report;
    if (exitCode === 0 && !reason) return "succeeded";
    return exitCode === undefined || reason === "BackoffLimitExceeded" ? "stopped" : "failed";
  }

  #keepLog(): void {
    if (this.#isKeepingLog) return;
    this.#isKeepingLog = true;
    this.pod.spool!.expect(logReader);
    void this.files.run("keepLog");
  }

  async #checkpoint(request: SaveRequest): Promise<void> {
    const { problem } = await this.#order(request);
    if (problem) this.#noteProblem(problem, "the latest checkpoint");
    else if (!this.pod.hasWorkEnded) this.problem = undefined;
  }

  #noteProblem(problem: Problem, what: string): void {
    if (problem.kind !== this.problem)
      this.pod.warn(`${what} cannot be stored, since ${this.files.describe(problem)}`);
    this.problem = problem.kind;
  }

  /** Has every pod that is ready store its files, or with no request load them, and waits for each that is not lost. */
  async #order(save?: SaveRequest): Promise<Result<Answers>> {
    const { hub, pod } = this;
    const id = ++this.#lastId;
    // The remote pods of a burst cannot reach the workspace.
    const ranks = [...new Set([0, ...this.lead.ready.keys()])].filter((rank) => rank < pod.settings.maxSize);
    const waiting = new Set(ranks.flatMap((rank) => hub.members.get(rank) ?? []));
    const [answers, problems] = [new Map() as Answers, [] as Problem[]];
    this.#awaited.set(id, ({ value, problem }, member) => {
      waiting.delete(member);
      if (problem) problems.push(problem);
      else answers.set(member.rank, value);
    });
    for (const { link } of waiting)
      link.send<FilesOrder>({ type: "files", id, address: this.files.address!, save });
    const isLost = (member: MemberPeer): boolean =>
      member.link.hasEnded || (!!member.link.carrier && !hub.isAnswering(member, silenceMs));
    while (!(await until(() => waiting.size === 0, 500)) && ![...waiting].every(isLost));
    this.#awaited.delete(id);
    return problems[0] ? { problem: problems[0] } : { value: answers };
  }
}
