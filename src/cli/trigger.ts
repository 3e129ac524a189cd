import { randomBytes } from "node:crypto";
import { timestamp } from "../kube/objects.ts";
import { type Repeatable, runAnnotations } from "../repeat/api.ts";
import { awaitRequestedRun, isInvalid } from "../repeat/view.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { print, printStderr } from "../terminal/terminal.ts";
import { addressOf, hasFinished, isObserved } from "../terminal/view.ts";
import { connect } from "./connection.ts";
import { followAll, type Workload } from "./run/follow-all.ts";
import { findTarget } from "./target.ts";

/** Asks a repeating Call or Batch for a run now, and follows that run as `run` would. */
export async function trigger(target: string, flags: ConnectionFlags & { detach?: boolean }): Promise<void> {
  const { client, namespace } = connect(flags);
  const { kind, view, object } = await findTarget(client, namespace, target);
  const { name, uid } = object.metadata;
  if (!view.hasRuns?.(object))
    throw new InputError(
      `${addressOf(view.resource, object)} runs only once; trigger is for a Call or a Batch with repeat, and a Batch with rerunOnChange`,
    );
  if ((object as { spec?: { suspend?: boolean } }).spec?.suspend)
    throw new InputError(`${name} is suspended; resume it first`);
  if (isInvalid(object) && isObserved(object))
    throw new InputError(`${name} can start no run until it is corrected: ${object.status?.message}`);
  const token = `${timestamp(Date.now())} ${randomBytes(4).toString("hex")}`;
  const patch = { metadata: { uid, annotations: { [runAnnotations.trigger]: token } } };
  const edited: Repeatable = await client.patch(view.resource, object.metadata, patch);
  printStderr(`${addressOf(view.resource, object)} triggered`);

  let run: Repeatable | undefined;
  const follow: Workload["follow"] = async (options) => {
    // Triggers that wait at the same time are answered by one run, which has the last one's value.
    const isAnswered = ({ lastTrigger }: NonNullable<Repeatable["status"]>): boolean =>
      lastTrigger !== edited.status?.lastTrigger;
    ({ run } = await awaitRequestedRun<Repeatable>(view.resource, edited, options, isAnswered));
    if (run && flags.detach) print(run.metadata.name);
    else if (run) run = await view.follow(run, options);
    return edited;
  };
  const signal = interruptSignal();
  const { lackedOperator } = await followAll(client, [{ kind, view, object: edited, follow }], {}, signal);
  if (lackedOperator && run && !hasFinished(run))
    printStderr("No operator is active, so the run's status does not change until `muster operator` is.");
  if (signal.aborted && !(run && hasFinished(run)))
    printStderr(
      run
        ? `${run.metadata.name} is left running`
        : `the request stands, and ${name} starts a run when it can`,
    );
  if (signal.aborted) process.exitCode = signal.reason as number;
  else if (!run) throw new Error(`${name} has started no run, or that has been deleted`);
  else if (!flags.detach) process.exitCode = hasFinished(run) ? view.exitCode(run) : 1;
}
