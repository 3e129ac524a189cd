import { isOwnedBy } from "../../../controller/ownership.ts";
import { pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import { ignoring } from "../../../kube/errors.ts";
import { describeRuns, latestRun } from "../../../repeat/view.ts";
import { shortName } from "../../../schema/fields.ts";
import { InputError } from "../../../terminal/errors.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import { awaitExpiry, followProgress, watchUntil } from "../../../terminal/progress.ts";
import { print, printStderr } from "../../../terminal/terminal.ts";
import {
  describeStatus,
  type FollowOptions,
  hasFinished,
  isObserved,
  type LogFlags,
  type Stored,
  type View,
} from "../../../terminal/view.ts";
import { timingOfJobs } from "../../jobs/timing.ts";
import { invalidSpecCondition, jobName } from "../../names.ts";
import { calls, type StoredCall } from "../api/call.ts";
import { callLabel } from "../api/names.ts";
import type { VirtualObject } from "../api/virtual-object.ts";
import { virtualObjects } from "../api/virtual-object.ts";
import { isDisposable } from "../controller/children.ts";
import { LiveOutput } from "./live-output.ts";
import { resultTable } from "./tables.ts";

async function recordsOf(client: Client, call: StoredCall): Promise<VirtualObject[]> {
  const { namespace, name } = call.metadata;
  const labelSelector = `${callLabel}=${shortName(name)}`;
  const all = await client.list(virtualObjects, { namespace, labelSelector }).catch(ignoring(403));
  return (all ?? []).filter((record) => isOwnedBy(record, call));
}

/**
 * Fills in truncated results from the VirtualObjects that still exist, which may hold more output than the
 * Call's status has room for.
 */
async function withFullerOutput(client: Client, call: StoredCall): Promise<StoredCall> {
  if (!call.status?.results?.some(({ truncated }) => truncated)) return call;
  const records = new Map(
    (await recordsOf(client, call)).map(({ metadata, status }) => [metadata.name, status]),
  );
  const results = call.status.results.map((result, index) => {
    const { data, outcome } = records.get(jobName(call.metadata.name, index)) ?? {};
    return data && result.truncated
      ? { ...result, stdout: data.stdout, stderr: data.stderr, truncated: outcome?.truncated }
      : result;
  });
  return { ...call, status: { ...call.status, results } };
}

async function follow(call: StoredCall, options: FollowOptions): Promise<StoredCall> {
  const { client, signal } = options;
  const live = new LiveOutput(client, signal);
  options.localOutput.on("output", (output) => output.uid === call.metadata.uid && live.write(output));
  const onChange = (seen: Stored): void => {
    options.onChange(seen);
    live.followDurable(seen);
  };
  const last = await followProgress(
    calls,
    call,
    { ...options, onChange },
    {
      isDone: call.spec?.repeat ? isObserved : hasFinished,
      showResult: async (seen) => {
        await live.finish(hasFinished(seen));
        // A terminal has just shown the output.
        const lines = live.hasPrinted && process.stdout.isTTY && process.stderr.isTTY ? 1 : Infinity;
        if (seen.status?.results) print(resultTable(await withFullerOutput(client, seen), lines, Date.now()));
      },
    },
  );
  // This process may be the Call's controller, so it waits until the VirtualObjects have been cleaned up.
  for (let polls = 0; hasFinished(last) && !last.spec?.suspend && polls < 300 && !signal.aborted; polls++) {
    if (!(await recordsOf(client, last)).some((record) => isDisposable(last, record))) break;
    await pause(100, signal);
  }
  await awaitExpiry(calls, last, options);
  return last;
}

async function logs(
  client: Client,
  target: StoredCall,
  { follow, tail = Infinity, container }: LogFlags,
): Promise<void> {
  if (container) throw new InputError("a Call has no containers");
  let call = target.spec?.repeat ? await latestRun(client, calls, target, follow) : target;
  if (follow && !hasFinished(call)) {
    const signal = interruptSignal();
    printStderr(`${call.metadata.name}: ${describeStatus(call)}`);
    const live = new LiveOutput(client, signal);
    call = await watchUntil(client, calls, call, { signal, onChange: (seen) => live.followDurable(seen) });
    await live.finish(hasFinished(call));
    if (!hasFinished(call)) process.exitCode = signal.aborted ? (signal.reason as number) : 1;
  }
  if (!call.status?.results) throw new Error(`${call.metadata.name} has no jobs (${describeStatus(call)})`);
  print(resultTable(await withFullerOutput(client, call), tail, Date.now()));
}

export const callView: View<StoredCall> = {
  resource: calls,
  canSuspend: true,
  hasRuns: ({ spec }) => !!spec?.repeat,
  needsCurrentController: ({ spec, status }) =>
    !spec?.durable && !!status?.results?.some(({ phase }) => phase === "Running"),
  follow,
  timing: ({ status }) => timingOfJobs(status, status?.results ?? []),
  exitCode: ({ status }) => {
    if (status?.phase !== "Failed") return 0;
    if (!status.results && status.conditions?.some(({ type }) => type === invalidSpecCondition)) return 2;
    const isJobsFault =
      status?.reason === "AtLeastOneJobHasFailed" || status?.reason === "TooManyJobsHaveFailed";
    const first = status?.results?.find(({ phase, reason }) => phase === "Failed" && reason !== "Cancelled");
    return (isJobsFault && first?.exitCode && first.exitCode % 256) || 1;
  },
  fraction: ({ status: { results } = {} }) =>
    results ? `${results.filter(({ phase }) => phase === "Success").length}/${results.length}` : "",
  describe: (call, _pods, now) => {
    if (call.spec?.repeat) return describeRuns(calls, call, now);
    return call.status?.results ? ["", resultTable(call, 1, now)] : [];
  },
  logs,
};
