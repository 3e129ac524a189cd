import type { ResultsAnswer, ResultsRequest, ResultsWait, ToPod } from "../../protocol/files.ts";
import type { Notice } from "../../protocol/notice.ts";
import type { Pod } from "../pod.ts";
import { orNothing } from "../system/host.ts";
import { now, until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import type { Keeper } from "../workspace/keeper.ts";
import { receiveInTime } from "./caller.ts";
import { runFileCommand } from "./inputs.ts";
import { Mark } from "./store.ts";

const leaseMs = 30_000;
/** Short work can end before the CLI that follows it has connected. */
const arrivalMs = 10_000;
/** How long the lead stays after a release, so that the CLI gets its answer. */
const answerMs = 1000;

/**
 * What becomes of the files once the work has ended. The workspace takes them, or the CLI downloads them, and until then
 * the lead waits. The Job removes the workers only once the lead has exited.
 */
export class Results {
  #wait: ResultsWait | undefined;
  /** Until when a download is under way. */
  #leasedUntil = 0;
  /** Whether the claim that the job works on has a note of its results. */
  #isLeftOnClaim = false;
  /** The connection of the CLI that has let the pods go. */
  #releaser: { isClosed: boolean } | undefined;

  constructor(
    private readonly pod: Pod,
    private readonly keeper: Keeper | undefined,
  ) {
    pod.control.serve<ResultsRequest, ToPod, ResultsAnswer>("results", (request, connection) =>
      this.#serve(request, connection),
    );
  }

  /** The kubelet passes on only a few notices, so this has no wait while a quick download may end it. */
  get notice(): Notice {
    const [wait, storeProblem] = [this.#wait, this.keeper?.problem];
    if (!wait || now() < wait.since + (this.#leasedUntil ? 8000 : 1000)) return { storeProblem };
    const isReaderDue =
      this.pod.settings.isReaderExpected && !this.#leasedUntil && now() < wait.since + arrivalMs;
    const unattendedSince =
      this.#isAttended || isReaderDue ? undefined : Math.max(wait.since, this.#leasedUntil);
    return { storeProblem, resultsSince: wait.since, resultsUntil: wait.until, unattendedSince };
  }

  /** Resolves once the pods may go. */
  async secure(isToldToStop: () => boolean): Promise<void> {
    const { pod, keeper } = this;
    const { download, workspace, isReaderExpected } = pod.settings;
    if (!pod.report.attempts || pod.life === "stopping" || pod.life === "lost") return keeper?.beforeExit();
    // A CLI that follows the work takes its results straight from the pods, unless other work needs them too.
    if (workspace?.isRequired || !isReaderExpected || isToldToStop()) await this.#store();
    if (!keeper?.stored && (download ?? workspace?.keepsAll) && !isToldToStop())
      await this.#await(isToldToStop);
    if (!this.#releaser && isToldToStop()) await this.#store();
    this.#reportLostFiles();
  }

  async #store(): Promise<void> {
    if (this.keeper?.files.address && !this.keeper.stored) await this.keeper.storeEnd();
  }

  /** Work has not succeeded if later work will lack its files. */
  #reportLostFiles(): void {
    const { pod, keeper } = this;
    const { workspace } = pod.settings;
    const missing = keeper?.stored
      ? keeper.stored.missing
      : "the pods were stopped before it could take them";
    if (workspace?.keepsAll && missing && pod.report.exitCode === 0 && !pod.report.reason)
      pod.addToReport({
        reason: "FilesLost",
        message: `the work exited with 0, but the workspace ${workspace.name} lacks some of its files: ${missing}`,
      });
  }

  get #isAttended(): boolean {
    return now() < this.#leasedUntil;
  }

  async #await(isToldToStop: () => boolean): Promise<void> {
    const { pod, keeper } = this;
    const { download, workspace } = pod.settings;
    const { exitCode, reason, message } = pod.report;
    await pod.log.flush();
    // A reader of the output learns from this that it has all of it.
    void pod.spool!.close();
    const failure = exitCode === 0 && !reason ? undefined : { exitCode, message };
    const endsAt = now() + (download?.keepSeconds ?? Infinity) * 1000;
    this.#wait = { since: now(), until: endsAt < Infinity ? endsAt : undefined, isSeen: false, failure };
    const isNeeded = (): boolean => !this.#releaser || !!workspace?.keepsAll;
    void keeper?.storeEndSoon(() => isNeeded() && (workspace!.isRequired || !this.#isAttended));
    if (download?.claimFolder) void this.#leaveOnClaim();
    const isOver = (): boolean =>
      isToldToStop() ||
      !isNeeded() ||
      (!this.#isAttended && (!!keeper?.stored || this.#isLeftOnClaim || now() > endsAt));
    while (!(await until(isOver, 1000)));
    this.#wait = undefined;
    if (!this.#releaser || keeper?.stored) return;
    if (!this.#isLeftOnClaim) pod.addToReport({ results: "downloaded" });
    keeper?.dismiss();
    // The mark that a claim keeps of the upload no longer needs its list of files.
    const mark = new Mark(pod.container, "upload");
    if (mark.exists) orNothing(() => mark.leave());
    await until(() => this.#releaser!.isClosed, answerMs);
  }

  /** The note is made at once, in case the pods are stopped. A CLI that is waiting has its lease by the time that it is done. */
  async #leaveOnClaim(): Promise<void> {
    const { pod } = this;
    try {
      await runFileCommand(pod, "leave-results");
      pod.addToReport({ results: "stored" });
      this.#isLeftOnClaim = true;
    } catch (error) {
      pod.say(`the pods wait for the download, since ${(error as Error).message}`);
    }
  }

  async #serve({ action }: ResultsRequest, connection: Connection<ToPod, ResultsAnswer>): Promise<void> {
    const listening = this.#listen(connection);
    if (action === "await") await until(() => this.#wait ?? connection.isClosed);
    const wait = this.#wait;
    if (wait && action === "await") this.#leasedUntil = now() + leaseMs;
    if (wait && action === "see") wait.isSeen = true;
    if (wait && action === "release") this.#releaser = connection;
    connection.send({ type: "results", wait });
    await listening;
  }

  async #listen(connection: Connection<ToPod, ResultsAnswer>): Promise<void> {
    while ((await receiveInTime(connection))?.type === "ack")
      if (this.#wait) this.#leasedUntil = now() + leaseMs;
    connection.close();
  }
}
