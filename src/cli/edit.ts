import type { FollowEdit } from "../commands.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import { followProgress } from "../terminal/progress.ts";
import { printStderr } from "../terminal/terminal.ts";
import {
  addressOf,
  describeStatus,
  type FollowOptions,
  hasFinished,
  isObserved,
  type Stored,
  type TransferFlags,
} from "../terminal/view.ts";
import { followAll, type Workload, warnOfNoOperator } from "./run/follow-all.ts";

/** How commands edit work. With no operator active, each command runs the controller that carries out its edit. */

/** Merges fields into the spec of work that has not ended, and prints its address and `verb`. */
export async function edit(
  client: Client,
  workload: Workload,
  spec: object,
  verb: string,
): Promise<Workload> {
  const { view, object } = workload;
  if (hasFinished(object) && !view.hasRuns?.(object))
    throw new Error(`${object.metadata.name} has ended (${describeStatus(object)})`);
  const edited = await client
    .patch(view.resource, object.metadata, { metadata: { uid: object.metadata.uid }, spec })
    .catch((cause: Error) =>
      Promise.reject(hasStatus(cause, 422) ? new InputError(cause.message, { cause }) : cause),
    );
  printStderr(`${addressOf(view.resource, object)} ${verb}`);
  return { ...workload, object: edited };
}

function isEditApplied(object: Stored): boolean {
  const { phase, reason } = object.status ?? {};
  return hasFinished(object) || (!!phase && reason !== "Resizing" && isObserved(object));
}

export function untilEditIsApplied({ view, object }: Workload, options: FollowOptions): Promise<Stored> {
  return followProgress(view.resource, object, options, { isDone: isEditApplied });
}

/** Shows the progress until a controller has applied the edit, or until `followEdit` returns if that is given. */
export async function awaitEdit(
  client: Client,
  edited: Workload,
  followEdit?: FollowEdit<Stored>,
): Promise<void> {
  const follow: Workload["follow"] = (options) =>
    followEdit?.(edited.object, options) ?? untilEditIsApplied(edited, options);
  const signal = interruptSignal();
  const { transferExitCode } = await followAll(client, [{ ...edited, follow }], {}, signal);
  process.exitCode = signal.aborted ? (signal.reason as number) : transferExitCode;
}

/** Applies a merge patch that makes ended work go on, and follows the work as `run` does. */
export async function restart(
  client: Client,
  workload: Workload,
  { patch, verb, flags }: { patch: object; verb: string; flags: TransferFlags },
): Promise<void> {
  const { view, object } = workload;
  const edited = await client.patch(view.resource, object.metadata, patch);
  printStderr(`${addressOf(view.resource, object)} ${verb}`);
  const signal = interruptSignal();
  const follow: Workload["follow"] = (options) => view.follow(edited, options);
  const outcome = await followAll(client, [{ ...workload, object: edited, follow }], flags, signal);
  const last = outcome.workloads[0]!.object;
  if (flags.detach) warnOfNoOperator(outcome);
  const code = hasFinished(last) ? view.exitCode(last) || outcome.transferExitCode : Number(!flags.detach);
  process.exitCode = signal.aborted ? (signal.reason as number) : code;
}
