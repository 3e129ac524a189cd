import { checkers, kinds } from "../kinds/index.ts";
import type { Client } from "../kube/client.ts";
import { load } from "../manifests/load.ts";
import { readSources } from "../manifests/sources.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import { printStderr } from "../terminal/terminal.ts";
import { addressOf, hasFinished } from "../terminal/view.ts";
import { type ConnectionFlags, connect, openSandbox } from "./connection.ts";
import type { ControllerFlags } from "./controllers.ts";
import { type Applied, applyAll, type Destination } from "./run/apply.ts";
import { type FollowResult, followAll, type Workload } from "./run/follow-all.ts";
import { anyOf, type KindWithView, loadViews, workResources } from "./target.ts";

interface Flags extends ConnectionFlags, ControllerFlags {
  rm?: boolean;
  timeout?: number;
}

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
    if (!step.isNew && !kinds.some(({ api }) => api.resource === step.kind)) continue;
    await client.delete(step.kind, step.object);
    printStderr(`${addressOf(step.kind, step.object)} deleted`);
  }
}

/** The commands to suggest for a workload that is left running. */
function hintsFor({ view, object }: Workload, where: string, sandbox: string): string {
  const { resource, kubectlName = resource.kind.toLowerCase() } = view;
  const own = view.nextCommands?.(object) ?? [`status ${addressOf(resource, object)}`];
  return [
    ...own.map((command) => `muster ${command}${where}${sandbox}`),
    `kubectl delete ${kubectlName} ${object.metadata.name}${where}`,
  ]
    .map((command) => `\`${command}\``)
    .join(", ");
}

/**
 * Prints which workloads are left running, and which were deleted before they ended. Resolves with whether
 * any was deleted.
 */
async function reportUnfinished(
  client: Client,
  { workloads, ranLocalController }: FollowResult,
  { sandbox, rm }: Flags,
): Promise<boolean> {
  let isAnyDeleted = false;
  let isAnyLeft = false;
  for (const workload of workloads.filter(({ object }) => !hasFinished(object))) {
    const { metadata } = workload.object;
    const where = metadata.namespace === client.namespace ? "" : ` -n ${metadata.namespace}`;
    const isLeft = (await client.get(workload.view.resource, metadata))?.metadata.uid === metadata.uid;
    if (isLeft && rm) continue;
    const hints = hintsFor(workload, where, sandbox ? " --sandbox" : "");
    printStderr(`${metadata.name} ${isLeft ? `is left running: ${hints}` : "was deleted before it ended"}`);
    isAnyLeft ||= isLeft;
    isAnyDeleted ||= !isLeft;
  }
  if (isAnyLeft && ranLocalController)
    printStderr(
      "No operator is active, so no status or size changes, and no Call runs, until `muster operator` or `muster run` is.",
    );
  return isAnyDeleted;
}

function exitCodeOf({ workloads }: FollowResult): number {
  return (
    workloads.map(({ view, object }) => (hasFinished(object) ? view.exitCode(object) : 0)).find(Boolean) ?? 0
  );
}

export async function run(paths: string[], flags: Flags): Promise<void> {
  const objects = load(checkers, await readSources(paths), { namespace: flags.namespace });
  if (!objects.some(({ checked }) => checked))
    throw new InputError(`the input holds no ${anyOf(workResources.map(({ kind }) => kind))}`);
  if (flags.sandbox && !openSandbox().status()) {
    await openSandbox().up();
    printStderr("The sandbox is up, until `muster sandbox down`.");
  }
  const { client, namespace } = connect(flags);
  const interrupted = interruptSignal();
  const timeout = flags.timeout === undefined ? [] : [AbortSignal.timeout(flags.timeout * 1000)];
  const applied: Applied[] = [];
  const viewed = await loadViews(
    kinds.filter(({ api }) => objects.some(({ checked }) => checked?.resource === api.resource)),
  );
  const annotationsFor: Destination["annotationsFor"] = async (kind, where) =>
    viewed.find(({ view }) => view.resource === kind)?.view.runAnnotations?.(client, where);
  try {
    await applyAll({ client, namespace, signal: interrupted, annotationsFor }, objects, (step) => {
      applied.push(step);
      printStderr(`${addressOf(step.kind, step.object)} ${step.isNew ? "created" : "applied"}`);
    });
    const outcome = await followAll(
      client,
      workloadsIn(applied, viewed),
      flags,
      AbortSignal.any([interrupted, ...timeout]),
    );
    const isTimedOut = !!timeout[0]?.aborted;
    if (isTimedOut) printStderr(`muster: stopped waiting after ${flags.timeout} s`);
    const isDeleted = await reportUnfinished(client, outcome, flags);
    process.exitCode = interrupted.aborted
      ? (interrupted.reason as number)
      : exitCodeOf(outcome) || Number(isTimedOut || isDeleted);
  } finally {
    if (flags.rm) await deleteApplied(client, applied);
  }
}
