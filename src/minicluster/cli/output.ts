import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { messageOf } from "../../kube/errors.ts";
import type { Pod } from "../../kube/objects.ts";
import { pods } from "../../kube/resources.ts";
import { watch } from "../../kube/watch.ts";
import { unlessInterrupted } from "../../terminal/interrupt.ts";
import { Printer } from "../../terminal/printer.ts";
import { printStderr } from "../../terminal/terminal.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { annotations, labels } from "../api/names.ts";
import { isFinal } from "../api/status.ts";
import { nodeLostSince } from "../controller/status/lost-node.ts";
import { mainContainerStatus } from "../controller/status/ranks.ts";
import { LeadCopy, type LeadOptions } from "./lead.ts";
import { hasRun, listRanks, ranksIn } from "./ranks.ts";
import { chosenLinesOf, describeGaps, findSavedLog } from "./saved-log.ts";
import { Transcript } from "./transcript.ts";

export interface OutputOptions extends Pick<LeadOptions, "command" | "signal" | "lines"> {
  /** Goes before each line. */
  prefix?: string;
}

interface Lead {
  name: string;
  copy: LeadCopy;
  printer: Printer;
  isWhole: Promise<boolean>;
}

/** Resolves once all of this lead's output has been printed. */
async function printed({ isWhole, printer }: Lead, isReplaced: boolean): Promise<void> {
  await isWhole;
  if (isReplaced) printer.endLines();
  await printer.flush();
}

/**
 * Prints the output of each lead pod in turn. Each is read as soon as it starts, since the one before may be slow to
 * answer, but is printed only after that one.
 */
export class WorkOutput {
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  /** The lead pods that exist, as they were last seen. */
  #pods = new Map<string, Pod>();
  readonly #leads: Lead[] = [];
  readonly #savedTranscript = new Transcript();
  /** After `finish`, whether all that the last lead wrote has been printed. An earlier lead's attempt was given up. */
  isLastWhole = true;

  constructor(
    private readonly client: Client,
    private cluster: StoredMiniCluster,
    private readonly options: OutputOptions,
  ) {
    this.#signal = AbortSignal.any([options.signal, this.#stop.signal]);
    void this.#watchLeads();
  }

  /** Passes on the latest state of the MiniCluster, whose status says which Job's pods to read. */
  update(cluster: StoredMiniCluster): void {
    this.cluster = cluster;
    this.#copyNewLeads();
  }

  /** Waits for the rest of the output of a MiniCluster that has ended. Resolves with whether the output is complete. */
  async finish(last: StoredMiniCluster): Promise<boolean> {
    this.update(last);
    const hasEnded = isFinal(last.status?.phase);
    if (hasEnded) await this.#catchUp();
    else this.#stop.abort();
    const isWhole = (await Promise.all(this.#leads.map(({ isWhole }) => isWhole))).every(Boolean);
    this.#stop.abort();
    const newest = this.#leads.at(-1);
    if (newest) await unlessInterrupted(printed(newest, false));
    if (!hasEnded || this.options.signal.aborted) return hasEnded && isWhole;
    this.isLastWhole = await (newest?.isWhole ?? this.#printSavedLog());
    return isWhole && this.isLastWhole;
  }

  /** Waits for the rest of the output of a lead that stays after the work. Resolves with whether it is complete. */
  async drain(): Promise<boolean> {
    await this.#catchUp();
    const copies = Promise.all(this.#leads.map(({ isWhole }) => isWhole));
    // A log, unlike a spool, ends only with its container.
    return (await Promise.race([copies, pause(10_000, this.#signal).then(() => [])])).every(Boolean);
  }

  endsWithLinesOf(text: string): boolean {
    return (this.#leads.at(-1)?.copy.transcript ?? this.#savedTranscript).endsWithLinesOf(text);
  }

  /** Prints what is left of a lead that was gone before it could be read. Resolves with whether that is all. */
  async #printSavedLog(): Promise<boolean> {
    const { metadata, status } = this.cluster;
    const saved = await findSavedLog(this.client, this.cluster);
    if (!saved) {
      if (status?.attempts) printStderr(`muster: the lead of ${metadata.name} is gone, and its log with it`);
      return !status?.attempts;
    }
    const printer = new Printer({ prefix: this.options.prefix });
    const gaps = describeGaps(saved);
    this.#savedTranscript.add(saved.text);
    const { lines, remark } = chosenLinesOf(saved, this.options.lines);
    printer.write(1, Buffer.concat(lines));
    for (const notice of [gaps, remark]) if (notice) printer.notice(notice);
    await unlessInterrupted(printer.flush());
    return !gaps;
  }

  async #watchLeads(): Promise<void> {
    const { namespace, name } = this.cluster.metadata;
    const labelSelector = `${labels.cluster}=${name},${annotations.completionIndex}=0`;
    for await (const event of watch(this.client, pods, { namespace, labelSelector, signal: this.#signal })) {
      if (event.type === "failed") continue;
      if (event.type === "listed") this.#replacePods(event.objects);
      else this.#pods.set(event.object.metadata.name, event.object);
      this.#copyNewLeads();
      if (event.type === "deleted") this.#pods.delete(event.object.metadata.name);
    }
  }

  #replacePods(listed: Pod[]): void {
    this.#pods = new Map(listed.map((pod) => [pod.metadata.name, pod]));
  }

  /** Lists the pods once more, because the watch on them may be behind the MiniCluster's status. */
  async #catchUp(): Promise<void> {
    try {
      this.#replacePods((await listRanks(this.client, this.cluster)).map(({ pod }) => pod));
      this.#copyNewLeads();
    } catch (error) {
      printStderr(`muster: the pods cannot be listed: ${messageOf(error)}`);
    }
  }

  #isOver(name: string): boolean {
    const pod = this.#pods.get(name);
    const isLost = isFinal(this.cluster.status?.phase) && !!pod && !!nodeLostSince(pod, Date.now());
    const isGivenUp = this.#leads.at(-1)?.name !== name || isLost;
    return isGivenUp || !pod || pod.status?.phase === "Failed" || !mainContainerStatus(pod)?.state?.running;
  }

  #copyNewLeads(): void {
    for (const { pod, index } of ranksIn(this.cluster, [...this.#pods.values()])) {
      const { name } = pod.metadata;
      if (index !== 0 || !hasRun(pod) || this.#leads.some((lead) => lead.name === name)) continue;
      const previous = this.#leads.at(-1);
      const { command, prefix, lines } = this.options;
      const printer = new Printer({ prefix, after: previous && printed(previous, true) });
      const isOver = (): boolean => this.#isOver(name);
      const options = { cluster: this.cluster, command, printer, lines, signal: this.#signal, isOver };
      const copy = new LeadCopy(this.client, pod, options);
      this.#leads.push({ name, copy, printer, isWhole: copy.copy() });
    }
  }
}
