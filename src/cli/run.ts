import type { RunFlags } from "../commands.ts";
import { checkCrds } from "../install/check-crds.ts";
import { checkers, kinds } from "../kinds.ts";
import type { Client } from "../kube/client.ts";
import type { Resource } from "../kube/resources.ts";
import { type LoadedObject, load } from "../manifests/load.ts";
import { readSources } from "../manifests/sources.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import { print, printStderr } from "../terminal/terminal.ts";
import { addressOf, hasFinished } from "../terminal/view.ts";
import { awaitEarlierPods } from "./await-gone.ts";
import { bootIfAsked, connect, connectionWords } from "./connection.ts";
import type { ControllerFlags } from "./controllers.ts";
import { deleteWork } from "./delete.ts";
import { type Applied, applyAll, type Destination, isWork } from "./run/apply.ts";
import { addFiles } from "./run/files.ts";
import { type FollowResult, followAll, type Workload, warnOfNoOperator } from "./run/follow-all.ts";
import { beginProvenance } from "./run/provenance.ts";
import { anyOf, type KindWithView, loadViews, workResources } from "./target.ts";

function workloadsIn(applied: Applied[], viewed: KindWithView[]): Workload[] {
  return applied.flatMap(({ kind, object }) =>
    viewed.filter(({ view }) => view.resource === kind).map((each) => ({ ...each, object })),
  );
}

/**
 * Deletes what `run` applied, in reverse order. An object that existed before is deleted only if it is of one
 * of Muster's kinds.
 */
async function deleteApplied(client: Client, applied: Applied[]): Promise<void> {
  for (const step of applied.toReversed()) {
    if (!step.isNew && !isWork(step.kind)) continue;
    await client.delete(step.kind, step.object);
    printStderr(`${addressOf(step.kind, step.object)} deleted`);
  }
}

/** The commands to suggest for a workload that is left running. */
function hintsFor({ view, object }: Workload, where: string, flags: RunFlags): string {
  const address = addressOf(view.resource, object);
  const own = view.nextCommands?.(object, flags) ?? [`status ${address}`];
  return [...own, `delete ${address}`].map((command) => `\n  muster ${command}${where}`).join("");
}

/**
 * Prints which workloads are left running, and which were deleted before they ended. Resolves with whether
 * any was deleted.
 */
async function reportUnfinished(
  client: Client,
  { workloads, lackedOperator }: FollowResult,
  flags: RunFlags,
): Promise<boolean> {
  let isAnyDeleted = false;
  const left: Workload[] = [];
  for (const workload of workloads.filter(({ object }) => !hasFinished(object))) {
    const { metadata } = workload.object;
    const isLeft = (await client.get(workload.view.resource, metadata))?.metadata.uid === metadata.uid;
    if (isLeft && flags.rm) continue;
    const hints = hintsFor(workload, connectionWords(client, metadata.namespace, flags), flags);
    printStderr(`${metadata.name} ${isLeft ? `is left running:${hints}` : "was deleted before it ended"}`);
    if (isLeft) left.push(workload);
    isAnyDeleted ||= !isLeft;
  }
  warnOfNoOperator({ workloads: left, lackedOperator });
  return isAnyDeleted;
}

function exitCodeOf({ workloads }: FollowResult): number {
  return (
    workloads.map(({ view, object }) => (hasFinished(object) ? view.exitCode(object) : 0)).find(Boolean) ?? 0
  );
}

interface Prepared {
  destination: Destination;
  viewed: KindWithView[];
  workOf: (resource: Resource | undefined) => KindWithView | undefined;
  /** The first aborts at `--timeout`, if that is given, and the second also if the command is interrupted. */
  timeout?: AbortSignal;
  stop: AbortSignal;
}

/** Does all that comes before the objects are applied. */
async function prepare(
  objects: LoadedObject[],
  flags: RunFlags & ControllerFlags,
  mustBeNew: boolean,
): Promise<Prepared> {
  if (!objects.some(({ checked }) => isWork(checked?.resource)))
    throw new InputError(`the input holds no ${anyOf(workResources.map(({ kind }) => kind))}`);
  await addFiles(objects, flags);
  await bootIfAsked(flags);
  const { client, namespace } = connect(flags);
  const provenance = beginProvenance(client, flags);
  const interrupted = interruptSignal();
  const timeout = flags.timeout === undefined ? [] : [AbortSignal.timeout(flags.timeout * 1000)];
  const stop = AbortSignal.any([interrupted, ...timeout]);
  const viewed = await loadViews(
    kinds.filter(({ api }) => objects.some(({ checked }) => checked?.resource === api.resource)),
  );
  // An upstream CRD prunes status fields, so under one a controller would lose the status that keeps it from starting a
  // step twice.
  await checkCrds(
    client,
    viewed.map(({ kind }) => kind).filter(({ isOptional }) => isOptional),
    namespace,
  );
  const workOf = (resource: Resource | undefined): KindWithView | undefined =>
    viewed.find(({ view }) => view.resource === resource);
  const checkGone = (isGone: boolean): void => {
    if (!isGone && !interrupted.aborted)
      throw new Error(
        `stopped waiting after ${flags.timeout} s for the earlier work to stop; nothing was started`,
      );
  };
  const destination: Destination = {
    client,
    namespace,
    signal: interrupted,
    mustBeNew,
    provenance,
    awaitName: (kind, object) => awaitEarlierPods(client, workOf(kind)!.view, object, stop).then(checkGone),
    annotationsFor: async (kind, where) =>
      flags.detach ? undefined : workOf(kind)?.kind.commands?.runAnnotations?.(client, where),
    remove: flags.replace
      ? async (kind, object) => {
          await workOf(kind)!.kind.commands?.refuseToDiscard?.(client, object, interrupted);
          checkGone(await deleteWork(client, { ...workOf(kind)!, object }, stop));
        }
      : undefined,
  };
  return { destination, viewed, workOf, timeout: timeout[0], stop };
}

/** Carries out `Services.startWork`. */
export async function startWork(
  object: LoadedObject,
  given: RunFlags,
  willFollow: boolean,
): Promise<{ client: Client; workload: Workload } | undefined> {
  const flags = { ...given, detach: true };
  const { destination, viewed, stop } = await prepare([object], flags, true);
  const { client } = destination;
  const applied: Applied[] = [];
  await applyAll(destination, [object], (step) => applied.push(step));
  const outcome = await followAll(client, workloadsIn(applied, viewed), flags, stop);
  const [workload] = outcome.workloads;
  if (workload && !stop.aborted && !outcome.transferExitCode) {
    if (!willFollow) warnOfNoOperator(outcome);
    return { client, workload };
  }
  await reportUnfinished(client, outcome, flags);
  process.exitCode = stop.aborted ? (stop.reason as number) : 1;
  return undefined;
}

/** Applies objects that have been checked, follows the work among them, and sets the exit code. */
export async function runObjects(
  objects: LoadedObject[],
  flags: RunFlags & ControllerFlags,
  mustBeNew = !!flags.upload,
): Promise<void> {
  const { destination, viewed, workOf, timeout, stop } = await prepare(objects, flags, mustBeNew);
  const { client, signal: interrupted } = destination;
  const applied: Applied[] = [];
  let mayDelete = flags.rm;
  try {
    await applyAll(destination, objects, (step) => {
      applied.push(step);
      printStderr(`${addressOf(step.kind, step.object)} ${step.isNew ? "created" : "applied"}`);
      if (flags.detach && workOf(step.kind)) print(step.object.metadata.name);
    });
    const outcome = await followAll(client, workloadsIn(applied, viewed), flags, stop).catch(
      (error: unknown) => {
        // The work may have the only copy of its results.
        mayDelete &&= !objects.some(({ checked, object }) =>
          workOf(checked?.resource)?.kind.commands?.keepsResults?.(object),
        );
        throw error;
      },
    );
    const isTimedOut = !!timeout?.aborted;
    if (isTimedOut) printStderr(`muster: stopped waiting after ${flags.timeout} s`);
    const mayHoldResults = ({ kind, object }: Workload): boolean =>
      !hasFinished(object) || !!kind.commands?.keepsResults?.(object);
    mayDelete &&= !outcome.transferExitCode || !outcome.workloads.some(mayHoldResults);
    for (const { view, object } of mayDelete ? [] : outcome.workloads) {
      const hold = view.describeHold?.(object, connectionWords(client, object.metadata.namespace, flags));
      if (hold) printStderr(hold);
    }
    const isDeleted = await reportUnfinished(client, outcome, { ...flags, rm: mayDelete });
    process.exitCode = interrupted.aborted
      ? (interrupted.reason as number)
      : exitCodeOf(outcome) || outcome.transferExitCode || Number(isTimedOut || isDeleted);
  } finally {
    if (mayDelete) await deleteApplied(client, applied);
  }
}

export async function run(paths: string[], flags: RunFlags & ControllerFlags): Promise<void> {
  await runObjects(load(checkers, await readSources(paths), { namespace: flags.namespace }), flags);
}
