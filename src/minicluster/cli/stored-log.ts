import { once } from "node:events";
import type { Client } from "../../kube/client.ts";
import { messageOf } from "../../kube/errors.ts";
import type { SpoolRecord } from "../../protocol/output.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { printTail } from "../../terminal/last-lines.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { messageReader } from "../../transfer/messages.ts";
import { withWorkspace } from "../../workspace/cli/connect.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { isFinal } from "../api/status.ts";
import { leadOf } from "../controller/status/ranks.ts";
import { findWorkspace } from "./files/stored.ts";
import { type LineChoice, LineFilter } from "./line-filter.ts";
import { listRanks } from "./ranks.ts";
import { findSavedLog } from "./saved-log.ts";
import { countLines } from "./transcript.ts";

/** The whole log of a job that has ended, from its workspace. That has the output of every lead, however long it is. */

/** How long the workspace's pod has to start, before what the cluster still has is printed instead. */
const wakeMs = 45_000;

/** Whether the lead's pod, or the log that the operator saved, has all that was printed. */
async function isWholeElsewhere(client: Client, cluster: StoredMiniCluster): Promise<boolean> {
  const { attempts = 0 } = cluster.status ?? {};
  const lead = leadOf(await listRanks(client, cluster));
  // A lead counts its lines now and then only if it has printed much, and the kubelet drops only the start of a long log.
  if (lead && lead.state !== "NodeLost")
    return lead.report.linesSoFar === undefined && attempts <= (lead.report.attempts ?? 0);
  const saved = await findSavedLog(client, cluster);
  return !!saved?.isComplete && !saved.isCut && attempts <= 1;
}

/** Prints the segments in order. `done` counts those that an earlier connection has printed. */
class LogPrinter {
  done = 0;
  #lead: string | undefined;
  #lines = 0;
  #isClosed = true;
  readonly #filter: LineFilter;

  constructor(
    choice: LineChoice,
    private readonly output: NodeJS.WritableStream & { writableNeedDrain: boolean },
  ) {
    this.#filter = new LineFilter(choice, (_, bytes) => output.write(bytes));
  }

  async add(name: string, bytes: Uint8Array): Promise<void> {
    const [lead] = name.split(".");
    if (lead !== this.#lead) this.endLead();
    [this.#lead, this.#isClosed] = [lead, false];
    for (const record of messageReader<SpoolRecord>()(bytes)) {
      if (record.type === "output") {
        const text = Buffer.from(record.bytes);
        this.#lines += countLines(text);
        this.#filter.add(1, text, record.task);
      } else if (record.type === "segment") {
        if (record.linesBefore > this.#lines)
          printStderr(
            `muster: lines ${this.#lines + 1} to ${record.linesBefore} did not reach the workspace`,
          );
        this.#lines = record.linesBefore;
      } else this.#isClosed = record.type === "closed";
    }
    this.done++;
    if (this.output.writableNeedDrain) await once(this.output, "drain");
  }

  endLead(): void {
    if (!this.#isClosed)
      printStderr(`muster: any output of a lead after its line ${this.#lines} did not reach the workspace`);
    [this.#lines, this.#isClosed] = [0, true];
  }
}

/** Prints the log of work that has ended from its workspace, if only that has all of it. Resolves with whether it has. */
export async function printStoredLog(
  client: Client,
  cluster: StoredMiniCluster,
  choice: LineChoice,
  tail?: number,
): Promise<boolean> {
  const use = isFinal(cluster.status?.phase) && (await findWorkspace(client, cluster));
  if (!use || (await isWholeElsewhere(client, cluster))) return false;
  const job = { run: use.run.id, uid: cluster.metadata.uid ?? "" };
  const access = { client, request: use.request };
  const names = await withWorkspace({ ...access, signal: AbortSignal.timeout(wakeMs) }, (workspace) =>
    workspace.call("logs", job),
  ).catch(
    (error: unknown) =>
      void printStderr(`muster: the whole log cannot be read from the workspace: ${messageOf(error)}`),
  );
  if (!names?.length) return false;
  await printTail(tail, async (output) => {
    const printer = new LogPrinter(choice, output);
    const printRest = async (workspace: WorkspaceClient): Promise<void> => {
      for (const name of names.slice(printer.done))
        await printer.add(name, (await workspace.exchange("readLog", { ...job, name })).bytes);
    };
    await withWorkspace({ ...access, signal: new AbortController().signal }, printRest);
    printer.endLead();
  });
  return true;
}
