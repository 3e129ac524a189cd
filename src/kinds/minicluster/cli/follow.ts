import { describeProblem } from "../../../schema/rules.ts";
import { progressPrinter, watchUntil } from "../../../terminal/progress.ts";
import type { FollowOptions } from "../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../api/minicluster.ts";
import { isFinal } from "../api/status.ts";
import { warningsFor } from "../api/warnings.ts";
import { planFor } from "../controller/plan.ts";
import { isWarning } from "../controller/status/events.ts";
import { showFailure } from "./failure.ts";
import { WorkOutput } from "./output.ts";

/** The text of the `Warning` condition, without the warnings that were printed when the manifest was read. */
function warningsBeyond(printed: string[], { status }: StoredMiniCluster): string[] {
  const message = status?.conditions?.find(({ type }) => type === "Warning")?.message;
  const rest = printed.reduce(
    (text, warning) => text.replace(`${warning}; `, ""),
    message ? `${message}; ` : "",
  );
  return rest ? [rest.slice(0, -2)] : [];
}

/**
 * Shows one MiniCluster's progress and output until it ends or, if it runs no command, until it is ready. Resolves
 * with the MiniCluster as it was last seen.
 */
export async function follow(cluster: StoredMiniCluster, options: FollowOptions): Promise<StoredMiniCluster> {
  const { client, signal } = options;
  const plan = planFor({ ...cluster, spec: storedSpecOf(cluster) });
  const staysUp = plan.mode === "interactive" || plan.isRemote;
  const specWarnings = warningsFor(plan.spec, plan.name).map(describeProblem);
  const show = progressPrinter<StoredMiniCluster>(options.startedAt, {
    isTrouble: ({ status = {} }) => isWarning(status),
    warningsOf: (latest) => warningsBeyond(specWarnings, latest),
  });
  const prefix = options.isOneOfMany ? `${plan.name}: ` : "";
  const openOutput = (): WorkOutput => new WorkOutput(client, cluster, { command: "run", signal, prefix });
  let output = staysUp ? undefined : openOutput();
  const last = await watchUntil(client, miniClusters, cluster, {
    signal,
    isDone: ({ status, metadata }) =>
      isFinal(status?.phase) ||
      (staysUp &&
        status?.reason === "Running" &&
        status.ready === status.size &&
        status.observedGeneration === metadata.generation) ||
      (staysUp && status?.phase === "Running" && !!plan.spec.minSize),
    onChange: (latest) => {
      options.onChange(latest);
      output?.update(latest);
      if (!isFinal(latest.status?.phase)) show(latest);
    },
  });
  const hasFailed = last.status?.phase === "Failed";
  if (hasFailed) output ??= openOutput();
  await output?.finish(last);
  if (hasFailed && !signal.aborted)
    await showFailure(client, last, (lines) => !!output?.endsWithLinesOf(lines));
  show(last);
  // This process may be the controller, so with `cleanup` it must stay until the MiniCluster has been deleted.
  if (plan.spec.cleanup && isFinal(last.status?.phase) && last.status?.jobUID)
    await watchUntil(client, miniClusters, last, { signal, isDone: () => false });
  return last;
}
