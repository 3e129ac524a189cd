import { pipeline } from "node:stream/promises";
import type { Client } from "../../../kube/client.ts";
import { type LogOptions, openLog } from "../../../kube/logs.ts";
import type { Pod } from "../../../kube/objects.ts";
import { InputError } from "../../../terminal/errors.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import { printTail } from "../../../terminal/last-lines.ts";
import { Printer } from "../../../terminal/printer.ts";
import { watchUntil } from "../../../terminal/progress.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { describeStatus, type LogFlags } from "../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../api/minicluster.ts";
import { isFinal } from "../api/status.ts";
import { currentRanks, mainContainerStatus } from "../controller/status/ranks.ts";
import { LeadCopy, type LeadOptions } from "./lead.ts";
import { type LineChoice, lineChoice, needsTasks } from "./line-filter.ts";
import { describeRotation, type LineCount, reportedLines } from "./missing.ts";
import { WorkOutput } from "./output.ts";
import { findRank, hasRun, listRanks } from "./ranks.ts";
import { chosenLinesOf, describeGaps, findSavedLog } from "./saved-log.ts";
import { linesSoFar } from "./spool.ts";
import { countLines } from "./transcript.ts";

/** Streams the work's output from each lead pod in turn, and waits for as long as the first takes to start. */
async function followWork(client: Client, cluster: StoredMiniCluster, lines: LineChoice): Promise<void> {
  const signal = interruptSignal();
  const output = new WorkOutput(client, cluster, { command: "logs", signal, lines });
  let lastPrinted: string | undefined;
  const onChange = (latest: StoredMiniCluster): void => {
    output.update(latest);
    if (!latest.status?.attempts && describeStatus(latest) !== lastPrinted)
      printStderr(`${latest.metadata.name}: ${describeStatus(latest)}`);
    lastPrinted = describeStatus(latest);
  };
  const last = await watchUntil(client, miniClusters, cluster, { signal, onChange });
  process.exitCode = (await output.finish(last)) ? 0 : 1;
  if (signal.aborted) process.exitCode = signal.reason as number;
  else if (!isFinal(last.status?.phase))
    throw new Error(`${cluster.metadata.name} was deleted before it ended`);
}

/** How many lines a lead has written. Ask before reading its log, which grows while the lead runs. */
async function linesWritten(client: Client, pod: Pod): Promise<LineCount> {
  if (!mainContainerStatus(pod)?.state?.running) return reportedLines(pod);
  return { lines: (await linesSoFar(client, pod)) ?? 0, isExact: false };
}

async function hasLeadLog(client: Client, cluster: StoredMiniCluster): Promise<boolean> {
  const lead = currentRanks(await listRanks(client, cluster)).find(({ index }) => index === 0);
  return !!lead && hasRun(lead.pod);
}

/** Prints what the operator saved of the last lead that was deleted. Resolves with whether there is such a log. */
async function printSavedLog(
  client: Client,
  cluster: StoredMiniCluster,
  choice: LineChoice,
  tail?: number,
): Promise<boolean> {
  const saved = await findSavedLog(client, cluster);
  if (!saved) return false;
  const { lines, remark } = chosenLinesOf(saved, choice);
  await printTail(tail, (output) => pipeline([Buffer.concat(lines)], output, { end: false }));
  printStderr(`muster: ${describeGaps(saved, tail) ?? `${saved.pod} was deleted; this is its saved log`}`);
  if (remark) printStderr(`muster: ${remark}`);
  return true;
}

/** Prints what the lead has written so far, with the tasks told apart. */
async function printByTask(
  client: Client,
  pod: Pod,
  options: Pick<LeadOptions, "cluster" | "lines">,
  tail?: number,
): Promise<void> {
  await printTail(tail, async (output) => {
    const printer = new Printer({ streams: { 1: output, 2: process.stderr } });
    const fixed = {
      command: "logs",
      signal: interruptSignal(),
      isSnapshot: true,
      isOver: () => false,
    } as const;
    await new LeadCopy(client, pod, { ...options, ...fixed, printer }).copy();
    await printer.flush();
  });
}

/** Passes a log on without the lines that match. */
async function* without(hidden: RegExp | undefined, log: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  if (!hidden) return yield* log;
  let rest = "";
  for await (const chunk of log) {
    const text = rest + chunk.toString("latin1");
    // The start of a line waits for its end, unless it is too long to be one that is hidden.
    const end = text.length - text.lastIndexOf("\n") > 4096 ? text.length : text.lastIndexOf("\n") + 1;
    rest = text.slice(end);
    yield Buffer.from(text.slice(0, end).replace(hidden, ""), "latin1");
  }
  yield Buffer.from(rest, "latin1");
}

/** Prints one container's log, and resolves with the number of lines that were read. */
async function printLog(
  client: Client,
  pod: Pod,
  options: LogOptions,
  hidden: RegExp | undefined,
): Promise<number> {
  // The last lines of a log are often hidden ones, so more are read.
  const tail = hidden && !options.follow ? options.tailLines : undefined;
  const log = await openLog(client, pod, {
    ...options,
    tailLines: tail ? 2 * tail + 500 : options.tailLines,
  });
  let read = 0;
  async function* counting(): AsyncGenerator<Buffer> {
    for await (const chunk of log as AsyncIterable<Buffer>) {
      read += countLines(chunk);
      yield chunk;
    }
  }
  await printTail(tail, (output) => pipeline(without(hidden, counting()), output, { end: false }));
  return read;
}

function checkFlags(
  { rank, container, follow, tail }: LogFlags,
  lines: LineChoice,
  { status }: StoredMiniCluster,
): void {
  if (!needsTasks(lines)) return;
  if (rank || container)
    throw new InputError("--task and --label apply to the work's output, which is the lead's");
  if (follow && tail !== undefined && !isFinal(status?.phase))
    throw new InputError("--task and --label take -f or --tail, not both");
}

/** Prints one container's log for `muster logs`. With `--follow` alone, it follows the work across lead pods. */
export async function logs(client: Client, cluster: StoredMiniCluster, flags: LogFlags): Promise<void> {
  const { rank, follow, tail, container = cluster.metadata.name } = flags;
  if (flags.job) return (await import("./flux-jobs/logs.ts")).jobLogs(client, cluster, flags.job, flags);
  const lines = lineChoice(storedSpecOf(cluster), flags);
  checkFlags(flags, lines, cluster);
  if (follow && tail === undefined && (needsTasks(lines) || (rank ?? flags.container) === undefined))
    return followWork(client, cluster, lines);
  const isOutput = !rank && container === cluster.metadata.name;
  if (isOutput && !(await hasLeadLog(client, cluster)) && (await printSavedLog(client, cluster, lines, tail)))
    return;
  const { pod, state, detail } = await findRank(client, cluster, rank ?? 0);
  if (!flags.container && !hasRun(pod)) throw new Error(`rank ${rank ?? 0} has no log: ${detail ?? state}`);
  if (needsTasks(lines)) return printByTask(client, pod, { cluster, lines }, tail);
  const written = isOutput ? await linesWritten(client, pod) : { lines: 0, isExact: false };
  const read = await printLog(
    client,
    pod,
    { container, follow, tailLines: tail },
    isOutput ? lines.hidden : undefined,
  );
  const rotation = read < (tail ?? Number.POSITIVE_INFINITY) && describeRotation(pod, written, read);
  if (rotation) printStderr(`muster: ${rotation}`);
}
