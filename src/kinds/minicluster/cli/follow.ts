import { progressPrinter, watchUntil } from "../../../terminal/progress.ts";
import type { FollowOptions } from "../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../api/minicluster.ts";
import { isFinal } from "../api/status.ts";
import { planFor } from "../controller/plan.ts";
import { isTrouble } from "../controller/status/events.ts";
import { leadOutput, showCulprit } from "./output.ts";

/** Shows one MiniCluster's progress and output, until it ends or, if it runs no command, until it is ready. */
export async function follow(cluster: StoredMiniCluster, options: FollowOptions): Promise<StoredMiniCluster> {
  const { client, signal } = options;
  const plan = planFor({ ...cluster, spec: storedSpecOf(cluster) });
  const staysUp = plan.mode === "interactive" || plan.isRemote;
  const show = progressPrinter<StoredMiniCluster>(options.startedAt, {
    isTrouble: ({ status = {} }) => isTrouble(status),
    warningsOf: ({ status }) => status?.warnings ?? [],
  });
  const prefix = Buffer.from(options.isOneOfMany ? `${plan.name}: ` : "");
  const openOutput = (): ReturnType<typeof leadOutput> =>
    leadOutput(client, cluster, {
      signal,
      write: (line) => process.stdout.write(Buffer.concat([prefix, line])),
    });
  const output = staysUp ? undefined : openOutput();
  const last = await watchUntil(client, miniClusters, cluster, {
    signal,
    isDone: ({ status, metadata }) =>
      isFinal(status?.phase) ||
      (staysUp &&
        status?.reason === "Running" &&
        status.ready === status.size &&
        status.observedGeneration === metadata.generation) ||
      (staysUp && status?.phase === "Running" && !!plan.spec.minSize),
    onChange: (seen) => {
      options.onChange(seen);
      output?.update(seen);
      if (!isFinal(seen.status?.phase)) show(seen);
    },
  });
  await (output ?? (last.status?.phase === "Failed" ? openOutput() : undefined))?.finish(last);
  if (last.status?.phase === "Failed" && !signal.aborted) await showCulprit(client, last);
  show(last);
  // Where this process is the controller, it must stay until it has cleaned up.
  if (plan.spec.cleanup && isFinal(last.status?.phase) && last.status?.jobUID)
    await watchUntil(client, miniClusters, last, { signal, isDone: () => false });
  return last;
}
