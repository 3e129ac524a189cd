import type { ResultsAnswer, ResultsRequest, ResultsWait, ToPod } from "../../protocol/files.ts";
import type { Pod } from "../pod.ts";
import { orNothing } from "../system/host.ts";
import { now, until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import { receiveInTime } from "./caller.ts";
import { Mark } from "./store.ts";

const leaseMs = 30_000;
/** How long the lead stays after a release, so that the CLI gets its answer. */
const answerMs = 1000;

/** The lead's wait for the results to be downloaded. The Job removes the workers only once the lead has exited. */
export class Results {
  #wait: ResultsWait | undefined;
  /** Until when a download is under way. */
  #leasedUntil = 0;
  /** The connection of the CLI that has let the pods go. */
  #releaser: { isClosed: boolean } | undefined;

  constructor(private readonly pod: Pod) {
    pod.control.serve<ResultsRequest, ToPod, ResultsAnswer>("results", (request, connection) =>
      this.#serve(request, connection),
    );
  }

  /** Until when the pods wait. The kubelet passes on only a few notices, so this is unset while a quick download may end the wait. */
  get waitingUntil(): number | undefined {
    const wait = this.#wait;
    return wait && now() > wait.since + (this.#leasedUntil ? 8000 : 1000) ? wait.until : undefined;
  }

  async awaitDownload(isToldToStop: () => boolean): Promise<void> {
    const { pod } = this;
    const { download } = pod.settings;
    const { attempts, exitCode, reason, message } = pod.report;
    if (!download || !pod.isLead || !attempts || pod.life === "stopping" || pod.life === "lost") return;
    await pod.log.flush();
    // A reader of the output learns from this that it has all of it.
    void pod.spool!.close();
    const failure = exitCode === 0 && !reason ? undefined : { exitCode, message };
    const wait = { since: now(), until: now() + download.keepSeconds * 1000, isSeen: false, failure };
    this.#wait = wait;
    const timeLeft = (): number => Math.max(wait.until, this.#leasedUntil) - now();
    const isOver = (): boolean => !!this.#releaser || isToldToStop();
    while (timeLeft() > 0 && !isOver()) await until(isOver, timeLeft());
    this.#wait = undefined;
    if (!this.#releaser) return;
    pod.addToReport({ results: "downloaded" });
    // The mark that a claim keeps of the upload no longer needs its list of files.
    const mark = new Mark(pod.container, "upload");
    if (mark.exists) orNothing(() => mark.leave());
    await until(() => this.#releaser!.isClosed, answerMs);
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
