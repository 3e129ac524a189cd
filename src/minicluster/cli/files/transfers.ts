import { addProvenance } from "../../../controller/provenance.ts";
import type { Client } from "../../../kube/client.ts";
import { messageOf } from "../../../kube/errors.ts";
import type { ResultsWait } from "../../../protocol/files.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import type { TransferFlags } from "../../../terminal/view.ts";
import { findUpload } from "../../../transfer/pack.ts";
import { supplyRun } from "../../../workspace/cli/supply.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import { listRanks } from "../ranks.ts";
import { describeEndedResults, downloadResults, type ResultsOutcome } from "./results.ts";
import { fetchStored, storedWorkspaceOf } from "./stored.ts";
import { streamToLeads } from "./stream.ts";
import { type Destination, supplyInput, supplyUpload } from "./upload.ts";

/** The upload, the standard input and the download of one MiniCluster, which go on while it is followed. */
export class Transfers {
  /** Resolves once a lead, or the workspace, has all that the work needs before it starts, or at once if it needs nothing. */
  readonly uploaded: Promise<void>;
  readonly #stop = new AbortController();
  readonly #stuck = new AbortController();
  readonly #signal: AbortSignal;
  /** What no lead has had yet, each with the arguments of `muster resume` that send it. */
  readonly #unsent = new Map<string, string>();
  readonly #streaming: Promise<void> | undefined;
  #download: Promise<ResultsOutcome | undefined> | undefined;
  /** The patterns that the user wants in place of the job's own. It is unset if the results are not to be taken. */
  #picked: string[] | undefined;
  /** Whether the work has ended, and the download has begun. */
  isDownloading = false;
  /** How the work has failed, if it has. Status gives the outcome only once the pods have gone. */
  failure: ResultsWait["failure"];
  hasDownloaded = false;

  constructor(
    private readonly client: Client,
    private readonly cluster: StoredMiniCluster,
    private readonly flags: TransferFlags,
    private readonly signal: AbortSignal,
  ) {
    this.#signal = AbortSignal.any([signal, this.#stop.signal]);
    const destination = { client, cluster, signal: this.#signal };
    this.uploaded = Promise.all([this.#upload(destination), this.#sendInput(destination)]).then(
      () => undefined,
    );
    if (flags.input?.kind === "stream") this.#streaming = streamToLeads(destination, flags.input.pipe);
  }

  /** Aborts if a transfer has failed, so that the MiniCluster would wait for it. The cause has been printed. */
  get stuck(): AbortSignal {
    return this.#stuck.signal;
  }

  /** Starts to wait for results in the pods. Resolves with whether it has dealt with any there. */
  async download(picked: string[] = []): Promise<boolean> {
    const isPick = picked.length > 0;
    const patterns = isPick ? picked : (storedSpecOf(this.cluster).transfer?.download ?? []);
    this.#picked = picked;
    if (patterns.length === 0) return false;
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
    return !!outcome || this.stuck.aborted;
  }

  /** Stops what is still waiting, and says what was not transferred. Resolves with whether nothing failed. */
  async finish(last: StoredMiniCluster): Promise<boolean> {
    if (this.isDownloading) await this.#download;
    this.#stop.abort();
    const outcome = await this.#download;
    const { status } = last;
    if (!isFinal(status?.phase)) await this.#leaveInputs(last);
    if (this.stuck.aborted || outcome) return !this.stuck.aborted && outcome !== "lost";
    // A download that was interrupted leaves the only copy of the results in the pods.
    if (!this.#picked || !isFinal(status?.phase)) return !this.isDownloading;
    const fetched = await fetchStored(
      this.client,
      last,
      { ...this.flags, picked: this.#picked },
      this.signal,
    ).catch((error: unknown) => {
      if (!this.signal.aborted) printStderr(`muster: ${messageOf(error)}`);
      printStderr(`muster: the results are kept for \`muster fetch ${last.metadata.name}\``);
      return { isWhole: false };
    });
    this.hasDownloaded = !!fetched?.isWhole;
    if (fetched) return this.hasDownloaded;
    const results = describeEndedResults(last, await listRanks(this.client, last));
    if (results && status?.results === "downloaded" && isFinal(this.cluster.status?.phase)) {
      printStderr(
        "muster: no file was downloaded, since an earlier command took the results and the pods have gone",
      );
      return false;
    }
    if (results) printStderr(`muster: ${results.message}`);
    return !results?.isLost;
  }

  /** Lets the lead hear that a stream stops here, and says which inputs work that has not begun still lacks. */
  async #leaveInputs({ metadata, status }: StoredMiniCluster): Promise<void> {
    await this.#streaming;
    for (const [what, words] of status?.attempts ? [] : this.#unsent)
      printStderr(`muster: ${what} is not complete; \`muster resume ${metadata.name} ${words}\` sends it`);
  }

  async #upload(destination: Destination): Promise<void> {
    const { upload, overwrite } = this.flags;
    if (!upload?.length) return;
    const use = storedWorkspaceOf(this.cluster);
    await this.#supply("the upload", "--upload PATH", async (onArrival) => {
      if (!use?.isRequired)
        return supplyUpload(destination, await findUpload(upload, { isQuiet: true, overwrite }), onArrival);
      // The job's status says what its workspace waits for, unless the job itself waits for other work.
      const isQuiet = !storedSpecOf(this.cluster).after;
      const uploadDigest = await supplyRun(
        { ...destination, request: use.request, isQuiet },
        use.run,
        this.flags,
      );
      await addProvenance(this.client, miniClusters, this.cluster, { uploadDigest });
      onArrival();
    });
  }

  async #sendInput(destination: Destination): Promise<void> {
    const { input } = this.flags;
    if (input?.kind !== "file") return;
    await this.#supply("the standard input", "<FILE", (onArrival) =>
      supplyInput(destination, input, onArrival),
    );
  }

  /** Resolves once the first lead has an input. Later leads go on being supplied. */
  #supply(what: string, words: string, supply: (onArrival: () => void) => Promise<void>): Promise<void> {
    this.#unsent.set(what, words);
    return new Promise((resolve) => {
      supply(() => {
        this.#unsent.delete(what);
        resolve();
      }).catch((error: unknown) => this.#signal.aborted || this.#fail(error));
    });
  }

  #fail(error: unknown): void {
    printStderr(`muster: ${messageOf(error)}`);
    this.#stuck.abort();
  }
}
