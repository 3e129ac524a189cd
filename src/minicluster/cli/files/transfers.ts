import type { Client } from "../../../kube/client.ts";
import { messageOf } from "../../../kube/errors.ts";
import type { Report } from "../../../protocol/report.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import type { TransferFlags } from "../../../terminal/view.ts";
import { type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import { listRanks } from "../ranks.ts";
import { findUpload } from "./pack.ts";
import { describeEndedResults, downloadResults, type ResultsOutcome } from "./results.ts";
import { supplyLeads } from "./upload.ts";

/** The upload and the download of one MiniCluster, which go on while it is followed. */
export class Transfers {
  /** Resolves once a lead has the upload, or at once if there is none. */
  readonly uploaded: Promise<void>;
  readonly #stop = new AbortController();
  readonly #stuck = new AbortController();
  readonly #signal: AbortSignal;
  #isUploaded = false;
  #download: Promise<ResultsOutcome | undefined> | undefined;
  /** Whether the work has ended, and the download has begun. */
  isDownloading = false;
  /** The lead's report, if the work has failed. Status gives the outcome only once the pods have gone. */
  failure: Report | undefined;
  hasDownloaded = false;

  constructor(
    private readonly client: Client,
    private readonly cluster: StoredMiniCluster,
    private readonly flags: TransferFlags,
    signal: AbortSignal,
  ) {
    this.#signal = AbortSignal.any([signal, this.#stop.signal]);
    this.uploaded = new Promise((resolve) => void this.#upload(resolve).catch((error) => this.#fail(error)));
  }

  /** Aborts if a transfer has failed, so that the MiniCluster would wait for it. The cause has been printed. */
  get stuck(): AbortSignal {
    return this.#stuck.signal;
  }

  /** Starts to wait for the results, and resolves when they have been dealt with. */
  async download(picked: string[] = []): Promise<void> {
    const isPick = picked.length > 0;
    const patterns = isPick ? picked : (storedSpecOf(this.cluster).transfer?.download ?? []);
    if (patterns.length === 0) return;
    const { to = ".", overwrite } = this.flags;
    const download = {
      name: this.cluster.metadata.name,
      patterns,
      isPick,
      to,
      overwrite,
      signal: this.#signal,
    };
    this.#download = downloadResults(
      this.client,
      this.cluster,
      download,
      (failure) => ([this.isDownloading, this.failure] = [true, failure]),
    ).catch((error: unknown) => void this.#fail(error));
    const outcome = await this.#download;
    this.hasDownloaded = outcome === "downloaded" || outcome === "picked";
    if (outcome === "waiting") this.#stuck.abort();
  }

  /** Stops what is still waiting, and says what was not transferred. Resolves with whether nothing failed. */
  async finish(last: StoredMiniCluster): Promise<boolean> {
    if (this.isDownloading) await this.#download;
    this.#stop.abort();
    const outcome = await this.#download;
    const { metadata, status } = last;
    if (!isFinal(status?.phase) && !this.#isUploaded && !status?.attempts)
      printStderr(
        `muster: the upload is not complete; \`muster resume ${metadata.name} --upload PATH\` sends it`,
      );
    if (this.stuck.aborted || outcome) return !this.stuck.aborted && outcome !== "lost";
    // A download that was interrupted leaves the only copy of the results in the pods.
    if (!this.#download || !isFinal(status?.phase)) return !this.isDownloading;
    const results = describeEndedResults(last, await listRanks(this.client, last));
    if (results && !results.isLost && isFinal(this.cluster.status?.phase)) {
      printStderr(
        "muster: no file was downloaded, since an earlier command took the results and the pods have gone",
      );
      return false;
    }
    if (results) printStderr(`muster: ${results.message}`);
    return !results?.isLost;
  }

  async #upload(onUploaded: () => void): Promise<void> {
    const { upload = [], overwrite } = this.flags;
    const done = (): void => {
      this.#isUploaded = true;
      onUploaded();
    };
    if (upload.length === 0) return done();
    const leads = supplyLeads(
      this.client,
      this.cluster,
      await findUpload(upload, { isQuiet: true, overwrite }),
      this.#signal,
    );
    while (!(await leads.next()).done) done();
  }

  #fail(error: unknown): void {
    printStderr(`muster: ${messageOf(error)}`);
    this.#stuck.abort();
  }
}
