import { describeProblem } from "../../schema/rules.ts";
import { progressPrinter, watchUntil } from "../../terminal/progress.ts";
import { printStderr } from "../../terminal/terminal.ts";
import type { FollowOptions } from "../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../api/minicluster.ts";
import { isFinal } from "../api/status.ts";
import { warningsFor } from "../api/warnings.ts";
import { isWarning } from "../controller/status/events.ts";
import { type Plan, planFor } from "../plan/plan.ts";
import { showFailure } from "./failure.ts";
import { Transfers } from "./files/transfers.ts";
import { lineChoice } from "./line-filter.ts";
import { WorkOutput } from "./output.ts";
import { showUsage } from "./usage/describe.ts";

/** The text of the `Warning` condition, without the warnings that were printed when the manifest was read. */
function warningsBeyond(printed: string[], { status }: StoredMiniCluster): string[] {
  const message = status?.conditions?.find(({ type }) => type === "Warning")?.message;
  const rest = printed.reduce(
    (text, warning) => text.replace(`${warning}; `, ""),
    message ? `${message}; ` : "",
  );
  return rest ? [rest.slice(0, -2)] : [];
}

/** Whether a MiniCluster that runs no command is ready for use. */
function isReady({ spec }: Plan, { status, metadata }: StoredMiniCluster): boolean {
  const isWhole =
    status?.reason === "Running" &&
    status.ready === status.size &&
    status.observedGeneration === metadata.generation;
  return isWhole || (status?.phase === "Running" && !!spec.minSize);
}

/** This process may be the controller, so with `cleanup` it must stay until the MiniCluster has been deleted. */
async function awaitCleanup(last: StoredMiniCluster, { client, signal }: FollowOptions): Promise<void> {
  if (isFinal(last.status?.phase) && last.status?.jobUID && !last.status.heldUntil)
    await watchUntil(client, miniClusters, last, { signal, isDone: () => false });
}

/** Says how the work has failed, if its pods stay for their files and status cannot yet. Returns its exit code. */
function showWaitingFailure(
  { status }: StoredMiniCluster,
  { failure }: Transfers,
  { name, spec }: Plan,
): number | undefined {
  if (!failure || isFinal(status?.phase)) return undefined;
  printStderr(`muster: the work failed: ${failure.message ?? `it exited with ${failure.exitCode ?? 1}`}`);
  if (spec.holdSeconds)
    printStderr(
      `muster: its pods are held; \`muster shell ${name}\` gets in, and \`muster status ${name}\` says for how long`,
    );
  return failure.exitCode;
}

/** Whether the work has succeeded, and some of its output has not been printed. Failed work has its own exit code. */
function lacksOutput({ status }: StoredMiniCluster, output: WorkOutput | undefined): boolean {
  return status?.phase === "Succeeded" && output?.isLastWhole === false;
}

/** Whether `--detach` may return. A controller in this process must first have done what would otherwise wait for an operator. */
function canBeLeft({ workspace }: Plan, { status }: StoredMiniCluster, isController: boolean): boolean {
  if (!status?.phase || !isController || !workspace) return !!status?.phase;
  if (!status.jobUID) return status.reason !== "Workspace";
  return (
    !!status.workspace ||
    !!status.conditions?.some(
      ({ type, message }) => type === "Warning" && message.includes(workspace.request.name),
    )
  );
}

function isStanding({ mode, isRemote }: Plan): boolean {
  return mode === "interactive" || isRemote;
}

/**
 * Shows one MiniCluster's progress and output, and transfers its files, until it ends or, if it runs no command, until
 * it is ready. With `--detach` it stops once it is no longer needed. Resolves with the MiniCluster as it was last seen.
 */
export async function follow(cluster: StoredMiniCluster, options: FollowOptions): Promise<StoredMiniCluster> {
  const { client, signal, flags } = options;
  const plan = planFor({ ...cluster, spec: storedSpecOf(cluster) });
  const staysUp = isStanding(plan);
  const specWarnings = warningsFor(plan.spec, plan.name).map(describeProblem);
  const show = progressPrinter<StoredMiniCluster>(options.startedAt, {
    isTrouble: ({ status = {} }) => isWarning(status),
    warningsOf: (latest) => warningsBeyond(specWarnings, latest),
  });

  const lines = lineChoice(plan.spec, flags);
  const openOutput = (): WorkOutput =>
    new WorkOutput(client, cluster, {
      command: "run",
      signal,
      prefix: options.isOneOfMany ? `${plan.name}: ` : "",
      lines,
    });
  let output = staysUp || flags.detach ? undefined : openOutput();
  const transfers = new Transfers(client, cluster, flags, signal);
  if (output && plan.spec.transfer?.download?.length) void transfers.download();
  const detached = new AbortController();
  let [newest, isUploaded] = [cluster, false];
  const detachIfDue = (): void => {
    const isSettled = options.unserved.aborted || canBeLeft(plan, newest, options.hasLocalController());
    if (flags.detach && isUploaded && isSettled) detached.abort();
  };
  options.unserved.addEventListener("abort", detachIfDue);
  void transfers.uploaded.then(() => {
    isUploaded = true;
    detachIfDue();
  });
  const last = await watchUntil(client, miniClusters, cluster, {
    signal: AbortSignal.any([signal, transfers.stuck, detached.signal]),
    isDone: (latest) => isFinal(latest.status?.phase) || (staysUp && isReady(plan, latest)),
    onChange: (latest) => {
      options.onChange(latest);
      output?.update(latest);
      if (!isFinal(latest.status?.phase)) show(latest);
      newest = latest;
      detachIfDue();
    },
  });
  const { phase } = last.status ?? {};
  const hasFailed = phase === "Failed";
  if (hasFailed) output ??= openOutput();
  if (transfers.isDownloading && !isFinal(phase)) await output?.drain();
  await output?.finish(last);
  if (hasFailed && !signal.aborted)
    await showFailure(client, last, (text) => !!output?.endsWithLinesOf(text));
  const isTransferred = await transfers.finish(last);
  show(last);
  if (!options.isOneOfMany) showUsage(last);
  if (!isTransferred) options.onTransferFailure(showWaitingFailure(last, transfers, plan));
  else if (lacksOutput(last, output)) options.onTransferFailure();
  if (plan.spec.cleanup) await awaitCleanup(last, options);
  return last;
}
