import type { RunFlags, Target } from "../../../commands.ts";
import { addProvenance } from "../../../controller/provenance.ts";
import type { Client } from "../../../kube/client.ts";
import type { LoadedObject } from "../../../manifests/load.ts";
import { readText } from "../../../manifests/sources.ts";
import { noWorkspaceOnClaim } from "../../../minicluster/api/workspace.ts";
import { InputError } from "../../../terminal/errors.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import { shown } from "../../../terminal/names.ts";
import { progressPrinter, watchUntil } from "../../../terminal/progress.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { hasFinished, type TransferFlags } from "../../../terminal/view.ts";
import { isWithin } from "../../../transfer/local.ts";
import { findUpload } from "../../../transfer/pack.ts";
import { unfetchedError, unfinishedError } from "../../../workspace/api/names.ts";
import { prepareFolder } from "../../../workspace/cli/flags.ts";
import { fetchFrom, markFetched } from "../../../workspace/cli/results.ts";
import { supplyRun } from "../../../workspace/cli/supply.ts";
import { tooManyFiles } from "../../../workspace/cli/upload.ts";
import { findRecord } from "../../../workspace/cluster/wake.ts";
import { actionsWithFiles, workspaceRequestOf } from "../api/files.ts";
import { jobsOf, mayHoldResults } from "../api/results.ts";
import type { ScenarioSpec } from "../api/spec.ts";
import {
  isResumeAsked,
  resumeAnnotation,
  type StoredScenario,
  scenarios,
  scriptFileAnnotation,
} from "../api/status.ts";

/** A Scenario's upload and results, which are in its workspace. */

export function takeFiles(
  { object, checked, place }: LoadedObject,
  _: RunFlags,
  fitsWorkspace: boolean,
): void {
  const { transfer, workspace } = object.spec as ScenarioSpec;
  if (!transfer && !workspace) return;
  const { actions } = (checked!.parsed as { spec: ScenarioSpec }).spec;
  if (!actions.some(({ minicluster }) => minicluster))
    throw new InputError(`${place}: only MiniClusters take files, and this Scenario has none`);
  if (actionsWithFiles({ actions, transfer, workspace }).length === 0)
    throw new InputError(noWorkspaceOnClaim);
  if (!fitsWorkspace) throw new InputError(tooManyFiles);
}

export async function sendFiles(
  client: Client,
  scenario: StoredScenario,
  flags: TransferFlags,
  signal: AbortSignal,
): Promise<void> {
  const { uid = "", name } = scenario.metadata;
  const uploadDigest = await supplyRun(
    { client, request: workspaceRequestOf(scenario, scenario.spec ?? {})!, signal },
    { id: uid, name },
    flags,
  );
  await addProvenance(client, scenarios, scenario, { uploadDigest });
}

/** Downloads the results of a Scenario that has ended. Resolves with whether nothing is missing. */
export async function takeResults(
  client: Client,
  scenario: StoredScenario,
  { to = ".", overwrite, picked = [] }: TransferFlags & { picked?: string[] },
  signal: AbortSignal,
): Promise<boolean> {
  const { metadata, spec = {}, status } = scenario;
  const { uid = "", name } = metadata;
  const [request, jobs] = [
    { ...workspaceRequestOf(scenario, spec)!, pod: undefined },
    jobsOf(scenario).filter(({ hasEnded }) => hasEnded || hasFinished(scenario)),
  ];
  if (jobs.length === 0 || !(await findRecord(client, request))) {
    printStderr(
      `muster: ${name} has no results, since ${jobs.length === 0 ? "none of its work began" : "its workspace has been deleted"}`,
    );
    return false;
  }
  const patterns = spec.transfer?.download ?? [];
  const fetched = await fetchFrom(
    { client, request, signal },
    {
      name,
      to,
      overwrite,
      run: { id: uid, name },
      jobs,
      patterns,
      picked,
      isWholeRun: true,
    },
  );
  if (fetched.isTaken) await markFetched(client, scenarios, scenario, status?.completionTime ?? "");
  return fetched.isWhole;
}

/** Whether the work comes from a user's folder, and has been suspended after some of its jobs had ended. */
function isPausedArray(scenario: StoredScenario): boolean {
  const { transfer, suspend } = scenario.spec ?? {};
  return (
    !!transfer?.folder &&
    !!suspend &&
    !hasFinished(scenario) &&
    jobsOf(scenario).some(({ hasEnded }) => hasEnded)
  );
}

export async function fetch(
  target: Target<StoredScenario>,
  picked: string[],
  flags: TransferFlags,
): Promise<void> {
  const { client } = target;
  let scenario = target.object;
  const { name } = scenario.metadata;
  const { transfer, workspace } = scenario.spec ?? {};
  if (!transfer?.download?.length && !(workspace ?? transfer?.folder))
    throw new InputError(`${name} was started without --download, so it keeps no results`);
  await prepareFolder(flags.to);
  if (isPausedArray(scenario)) {
    printStderr(`muster: ${name} is suspended, so these are the files of its jobs that have ended`);
    return void (process.exitCode = Number(
      !(await takeResults(client, scenario, { ...flags, picked }, interruptSignal())),
    ));
  }
  const isDone = (seen: StoredScenario): boolean => hasFinished(seen) && !isResumeAsked(seen);
  if (!isDone(scenario))
    await target.control(async ({ signal, startedAt, onChange }) => {
      const show = progressPrinter(startedAt);
      return (scenario = await watchUntil(client, scenarios, scenario, {
        signal,
        isDone,
        onChange: (seen) => void [onChange(seen), show(seen)],
      }));
    });
  const signal = interruptSignal();
  if (signal.aborted) return void (process.exitCode = signal.reason as number);
  if (!isDone(scenario)) throw new Error(`${name} was deleted before it ended`);
  process.exitCode = Number(!(await takeResults(client, scenario, { ...flags, picked }, signal)));
  if (scenario.status?.phase === "Failed")
    printStderr(
      `muster: ${name} has failed: ${scenario.status.message}\nmuster: \`muster resume ${name}${transfer?.upload ? " --upload PATH" : ""}\` runs again what did not succeed`,
    );
}

export async function refuseToDiscard(client: Client, scenario: StoredScenario): Promise<void> {
  const { metadata, spec = {} } = scenario;
  const request = workspaceRequestOf(scenario, spec);
  if (!request || !mayHoldResults(scenario)) return;
  const isUnfinished = spec.transfer?.folder && !hasFinished(scenario);
  if (await findRecord(client, request))
    throw (isUnfinished ? unfinishedError : unfetchedError)(metadata.name);
}

/** The script that the points which run again are to have, if the user has changed it. */
async function findMendedScript(
  { metadata, spec = {} }: StoredScenario,
  { upload = [], script }: TransferFlags,
): Promise<string | undefined> {
  const scripts =
    spec.actions?.flatMap(
      ({ minicluster }) => minicluster?.containers.flatMap(({ commands }) => commands?.rawScript ?? []) ?? [],
    ) ?? [];
  if (script && scripts.length !== 1)
    throw new InputError(`--script is for a sweep that was started with --script`);
  const first = metadata.annotations?.[scriptFileAnnotation];
  const text = script ? await readText(script) : first && (await readText(first).catch(() => undefined));
  if (first && !text && upload.length > 0)
    printStderr(
      `muster: warning: ${shown(first)} is not here, so the jobs run it as it was; --script names a mended one`,
    );
  if (!text || text === (spec.script ?? scripts[0])) return undefined;
  if (script ?? upload.some((path) => isWithin(path, first!))) {
    printStderr(`The jobs that run again get ${shown(script ?? first!)} as it is now.`);
    return text;
  }
  printStderr(
    `muster: warning: ${shown(first!)} has changed, and the jobs run it as it was; --script gives them the new one`,
  );
  return undefined;
}

/** A Scenario that has failed goes on from the steps that did not succeed, with any files that the user has mended. */
export async function resume(target: Target<StoredScenario>, flags: TransferFlags): Promise<boolean> {
  const { client, object } = target;
  if (flags.upload && !object.spec?.transfer?.upload) return false;
  if (object.status?.phase === "Success" && (flags.upload ?? flags.script))
    throw new InputError(`${object.metadata.name} has succeeded, so nothing runs again`);
  const hasFailed = object.status?.phase === "Failed";
  if (!hasFailed && !flags.upload && !flags.script) return false;
  const script = await findMendedScript(object, flags);
  if (flags.upload)
    await findUpload(flags.upload).then(() => sendFiles(client, object, flags, interruptSignal()));
  const spec = { suspend: null, ...(script && { script }) };
  const annotations = { [resumeAnnotation]: new Date().toISOString() };
  await (hasFailed
    ? target.restart({ metadata: { annotations }, spec }, "resumed", { ...flags, upload: undefined })
    : target.edit(spec, "resumed"));
  return true;
}
