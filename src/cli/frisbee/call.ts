import { calls, type StoredCall } from "../../api/frisbee/call.ts";
import { isFinal } from "../../api/frisbee/lifecycle.ts";
import { jobName, labels } from "../../api/frisbee/names.ts";
import type { VirtualObject } from "../../api/frisbee/virtual-object.ts";
import { virtualObjects } from "../../api/frisbee/virtual-object.ts";
import { shortName } from "../../api/short-name.ts";
import { isSpent } from "../../call/children.ts";
import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { isOwnedBy } from "../../runtime/ownership.ts";
import { InputError } from "../failure.ts";
import { attendPlainly, untilEnded } from "../progress.ts";
import { interruption, print, tell } from "../terminal.ts";
import { type Attendance, isOver, type LogFlags, standingOf, type Workload } from "../workload.ts";
import { resultTable, runTable } from "./view.ts";

async function recordsOf(client: Client, call: StoredCall): Promise<VirtualObject[]> {
  const { namespace, name } = call.metadata;
  const labelSelector = `${labels.call}=${shortName(name)}`;
  const all = await client.list(virtualObjects, { namespace, labelSelector }).catch(ignoring(403));
  return (all ?? []).filter((record) => isOwnedBy(record, call));
}

/** A VirtualObject that is still there may hold more of the output than its Call's status has room for. */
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

async function attend(call: StoredCall, attendance: Attendance): Promise<StoredCall> {
  const { client, signal } = attendance;
  const isCurrent = ({ metadata, status }: StoredCall): boolean =>
    status?.observedGeneration === metadata.generation;
  const last = await attendPlainly(calls, call, attendance, {
    isDone: call.spec?.repeat ? isCurrent : isOver,
    showResult: async (seen) => {
      if (seen.status?.results)
        print(resultTable(await withFullerOutput(client, seen), Infinity, Date.now()));
    },
  });
  // Where this process is the controller, it must stay until it has cleaned up.
  for (let polls = 0; isOver(last) && !last.spec?.suspend && polls < 300 && !signal.aborted; polls++) {
    if (!(await recordsOf(client, last)).some((record) => isSpent(last, record))) break;
    await pause(100, signal);
  }
  return last;
}

/** A recurring Call's output is that of its latest run. */
async function latestRun(client: Client, call: StoredCall, follow: boolean | undefined): Promise<StoredCall> {
  const { namespace } = call.metadata;
  const runs = call.status?.runs ?? [];
  const name = ((follow ? undefined : runs.findLast(({ phase }) => isFinal(phase))) ?? runs.at(-1))?.name;
  const run = name && (await client.get(calls, { namespace, name }));
  if (!run) throw new Error(`${call.metadata.name} has had no run (${standingOf(call)})`);
  return run;
}

async function logs(
  client: Client,
  target: StoredCall,
  { follow, tail = Infinity, container }: LogFlags,
): Promise<void> {
  if (container) throw new InputError("a Call has no containers");
  let call = target.spec?.repeat ? await latestRun(client, target, follow) : target;
  if (follow && !isOver(call)) {
    const signal = interruption();
    tell(`${call.metadata.name}: ${standingOf(call)}`);
    call = await untilEnded(client, calls, call, { signal });
    if (!isOver(call)) process.exitCode = signal.aborted ? (signal.reason as number) : 1;
  }
  if (!call.status?.results) throw new Error(`${call.metadata.name} has no jobs (${standingOf(call)})`);
  print(resultTable(await withFullerOutput(client, call), tail, Date.now()));
}

export const callWorkload: Workload<StoredCall> = {
  resource: calls,
  controller: "call",
  isHeld: ({ status }) => !!status?.results?.some(({ phase }) => phase === "Running"),
  attend,
  exitCode: ({ status }) => {
    if (status?.phase !== "Failed") return 0;
    if (!status.results && status.message?.startsWith("spec.")) return 2;
    const isJobsFault =
      status?.reason === "AtLeastOneJobHasFailed" || status?.reason === "TooManyJobsHaveFailed";
    const first = status?.results?.find(({ phase, reason }) => phase === "Failed" && reason !== "Cancelled");
    return (isJobsFault && first?.exitCode && first.exitCode % 256) || 1;
  },
  fraction: ({ status: { results } = {} }) =>
    results ? `${results.filter(({ phase }) => phase === "Success").length}/${results.length}` : "",
  describe: (call, _pods, now) => {
    const { runs = [], results } = call.status ?? {};
    if (runs.length > 0) return ["", runTable(runs)];
    return results ? ["", resultTable(call, 1, now)] : [];
  },
  logs,
};
