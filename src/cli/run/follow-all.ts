import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { awaitAll } from "../../controller/await-all.ts";
import { ownerReferences, rootName } from "../../controller/ownership.ts";
import type { Kind } from "../../kind.ts";
import { kinds } from "../../kinds.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { followProgress } from "../../terminal/progress.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { type FollowOptions, hasFinished, type Stored } from "../../terminal/view.ts";
import { type ControllerFlags, settingsFrom } from "../controllers.ts";
import { type KindWithView, loadViews } from "../target.ts";
import { runLocalController } from "./local-controller.ts";

/** An object of one of Muster's kinds that `run` has applied and follows. */
export interface Workload extends KindWithView {
  object: Stored;
  /** What to wait for, if not the object's end. */
  follow?: (options: FollowOptions) => Promise<Stored>;
}

export interface FollowResult {
  /** The workloads, each with its object as it was last seen. */
  workloads: Workload[];
  /** Whether no operator was active at some point. */
  lackedOperator: boolean;
  /** The exit code for files that were not transferred. It is 0 if all were. */
  transferExitCode: number;
}

interface NeededController {
  kind: Kind;
  namespace: string;
  own: Workload[];
}

/** The workloads, and the unfinished work that they wait for, however far up its chain. */
async function withPredecessors(client: Client, workloads: Workload[]): Promise<Workload[]> {
  const all = new Map(workloads.map((workload) => [workload.object.metadata.uid, workload]));
  for (const { kind, object } of all.values()) {
    for (const { name, kind: word } of kind.commands?.predecessorsOf?.(object) ?? []) {
      const [other] = await loadViews(kinds.filter(({ api }) => api.resource.kind === word));
      const found =
        other &&
        (await client
          .get(other.view.resource, { namespace: object.metadata.namespace, name })
          .catch(ignoring(403)));
      if (found && !hasFinished(found) && !all.has(found.metadata.uid))
        all.set(found.metadata.uid, { ...other, object: found });
    }
  }
  return [...all.values()];
}

/** The controllers that the workloads and their descendants need, each with the workloads that it serves. */
function controllersFor(workloads: Workload[]): NeededController[] {
  const needed = new Map<string, NeededController>();
  for (const workload of workloads) {
    const { namespace = "" } = workload.object.metadata;
    const names = [workload.kind.name, ...(workload.kind.descendants?.(workload.object) ?? [])];
    for (const kind of kinds.filter(({ name }) => names.includes(name))) {
      const key = `${kind.name}/${namespace}`;
      needed.set(key, { kind, namespace, own: [...(needed.get(key)?.own ?? []), workload] });
    }
  }
  return [...needed.values()];
}

/**
 * Follows the workloads until each is done. It runs a controller in this process for those that no operator
 * serves.
 */
export async function followAll(
  client: Client,
  workloads: Workload[],
  flags: ControllerFlags & FollowOptions["flags"],
  stop: AbortSignal,
): Promise<FollowResult> {
  const done = new AbortController();
  const signal = AbortSignal.any([stop, done.signal]);
  const statusChanged = new Set<Workload>();
  let ranLocalController = false;
  let transferExitCode = 0;
  const unserved = new AbortController();
  const localOutput: FollowOptions["localOutput"] = new EventEmitter();
  localOutput.setMaxListeners(0);
  const controllers = controllersFor(await withPredecessors(client, workloads)).map(
    ({ kind, namespace, own }) => {
      return runLocalController(client, {
        ...settingsFrom(flags),
        kind,
        namespace,
        names: own.map(({ object }) => rootName(object)),
        owners: own
          .flatMap(({ view, object }) => ownerReferences(view.resource, object) ?? [])
          .map((owner) => ({ ...owner, controller: false })),
        actsForOthers: false,
        onOutput: (output) => localOutput.emit("output", output),
        signal,
        isBeingReconciled: () =>
          own.some(
            (workload) =>
              statusChanged.has(workload) || workload.view.needsCurrentController?.(workload.object),
          ),
        onUnserved: () => unserved.abort(),
        onStart: () => void (ranLocalController = true),
      });
    },
  );
  const startedAt = Date.now();
  const follow = async (workload: Workload): Promise<Workload> => {
    const { view, object } = workload;
    if (hasFinished(object) && !workload.follow && !view.hasRuns?.(object))
      printStderr(
        `${object.metadata.name} has run already, and this is its result. Add --replace to run it again.`,
      );
    const onChange = (seen: Stored): void =>
      void (isDeepStrictEqual(object.status, seen.status) || statusChanged.add(workload));
    const isOneOfMany = workloads.filter((other) => other.view === view).length > 1;
    const onTransferFailure = (exitCode?: number): void => void (transferExitCode = exitCode || 1);
    const options = {
      client,
      signal,
      startedAt,
      onChange,
      isOneOfMany,
      flags,
      onTransferFailure,
      hasLocalController: () => ranLocalController,
      unserved: unserved.signal,
      localOutput,
    };
    if (workload.follow) return { ...workload, object: await workload.follow(options) };
    if (!flags.detach || view.followsDetached)
      return { ...workload, object: await view.follow(object, options) };
    const isDone = ({ status }: Stored): boolean => !!status?.phase;
    return { ...workload, object: await followProgress(view.resource, object, options, { isDone }) };
  };
  const ends = Promise.all(workloads.map(follow)).finally(() => done.abort());
  const [last] = await awaitAll([ends, Promise.all(controllers).finally(() => done.abort())]);
  return { workloads: last, lackedOperator: ranLocalController || unserved.signal.aborted, transferExitCode };
}

/** Says what the work that is left running will lack, if no operator is active. */
export function warnOfNoOperator({
  workloads,
  lackedOperator,
}: Pick<FollowResult, "workloads" | "lackedOperator">): void {
  const left = workloads.filter(({ object }) => !hasFinished(object));
  if (!lackedOperator || left.length === 0) return;
  printStderr(
    "No operator is active, so no status or size changes, and no Call runs or step starts, until `muster operator` or `muster run` is.",
  );
  for (const { view, object } of left) {
    const unstarted = view.describeUnstarted?.(object);
    if (unstarted)
      printStderr(`${unstarted} until then, or until \`muster fetch ${object.metadata.name}\` follows it.`);
  }
}
