import { hasCondition } from "../../controller/pods.ts";
import type { Client } from "../../kube/client.ts";
import type { Pod } from "../../kube/objects.ts";
import { InputError } from "../../terminal/errors.ts";
import { interruptSignal } from "../../terminal/interrupt.ts";
import { printTail } from "../../terminal/last-lines.ts";
import { Printer } from "../../terminal/printer.ts";
import { watchUntil } from "../../terminal/progress.ts";
import { copyTo, printStderr } from "../../terminal/terminal.ts";
import { describeStatus, type LogFlags } from "../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../api/minicluster.ts";
import { podConditions } from "../api/names.ts";
import { isFinal } from "../api/status.ts";
import { currentRanks } from "../controller/status/ranks.ts";
import { printLeadLog, printLog } from "./container-log.ts";
import { untilResultsWait } from "./files/results.ts";
import { LeadCopy, type LeadOptions } from "./lead.ts";
import { type LineChoice, lineChoice, needsTasks } from "./line-filter.ts";
import { WorkOutput } from "./output.ts";
import { findRank, hasRun, listRanks } from "./ranks.ts";
import { chosenLinesOf, describeGaps, findSavedLog } from "./saved-log.ts";
import { printStoredLog } from "./stored-log.ts";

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
  const { name } = cluster.metadata;
  const resultsWait = new AbortController();
  // Without the right to exec, the output is followed until the pods go.
  if (storedSpecOf(cluster).transfer?.download?.length)
    untilResultsWait(client, cluster, signal).then(
      () => resultsWait.abort(),
      () => undefined,
    );
  const last = await watchUntil(client, miniClusters, cluster, {
    signal: AbortSignal.any([signal, resultsWait.signal]),
    onChange,
  });
  const isWaiting = resultsWait.signal.aborted && !isFinal(last.status?.phase);
  const isDrained = isWaiting && (await output.drain());
  process.exitCode = (await output.finish(last)) || isDrained ? 0 : 1;
  if (signal.aborted) process.exitCode = signal.reason as number;
  else if (isWaiting)
    printStderr(`muster: the work has ended, and its results wait for \`muster fetch ${name}\``);
  else if (!isFinal(last.status?.phase)) throw new Error(`${name} was deleted before it ended`);
}

async function hasLeadLog(client: Client, cluster: StoredMiniCluster): Promise<boolean> {
  const lead = currentRanks(await listRanks(client, cluster)).find(({ index }) => index === 0);
  return !!lead && hasRun(lead.pod);
}

/** Prints what the operator saved of the last lead, whose pod is gone. Resolves with whether there is such a log. */
async function printSavedLog(
  client: Client,
  cluster: StoredMiniCluster,
  choice: LineChoice,
  tail?: number,
): Promise<boolean> {
  const saved = await findSavedLog(client, cluster);
  if (!saved) return false;
  const { lines, remark } = chosenLinesOf(saved, choice);
  await printTail(tail, (output) => copyTo(output, [Buffer.concat(lines)]));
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
  if (flags.job) return (await import("./standing/logs.ts")).jobLogs(client, cluster, flags.job, flags);
  const lines = lineChoice(storedSpecOf(cluster), flags);
  checkFlags(flags, lines, cluster);
  const isOutput = !rank && container === cluster.metadata.name;
  if (isOutput && (await printStoredLog(client, cluster, lines, tail))) return;
  if (follow && tail === undefined && (needsTasks(lines) || (rank ?? flags.container) === undefined))
    return followWork(client, cluster, lines);
  if (isOutput && !(await hasLeadLog(client, cluster)) && (await printSavedLog(client, cluster, lines, tail)))
    return;
  const { pod, index, state, detail, awaitsEntrypoint } = await findRank(client, cluster, rank ?? 0);
  if (!flags.container && !hasRun(pod)) throw new Error(`rank ${index} has no log: ${detail ?? state}`);
  if (awaitsEntrypoint && needsTasks(lines))
    throw new Error("no task has started, because the image's ENTRYPOINT still runs");
  const print = (): Promise<unknown> => {
    if (needsTasks(lines)) return printByTask(client, pod, { cluster, lines }, tail);
    const options = { container, follow, tailLines: tail };
    return isOutput ? printLeadLog(client, pod, options, lines.hidden) : printLog(client, pod, options);
  };
  await print().catch((cause: unknown) => {
    const isNodeLost = state === "NodeLost" || hasCondition(pod, podConditions.released);
    throw isNodeLost ? new Error(`the log of rank ${index} cannot be read: ${detail}`, { cause }) : cause;
  });
}
