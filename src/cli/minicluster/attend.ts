import { miniClusters, type StoredMiniCluster, spec } from "../../api/minicluster/kind.ts";
import { isFinal } from "../../api/minicluster/status.ts";
import { planFor } from "../../minicluster/plan.ts";
import { isTrouble } from "../../minicluster/status/notices.ts";
import { progressPrinter, untilEnded } from "../progress.ts";
import type { Attendance } from "../workload.ts";
import { leadOutput, showCulprit } from "./output.ts";

/** Shows one MiniCluster's progress and output, until it ends or, if it runs no command, until it is ready. */
export async function attend(cluster: StoredMiniCluster, attendance: Attendance): Promise<StoredMiniCluster> {
  const { client, signal } = attendance;
  const plan = planFor({ ...cluster, spec: spec.parse(cluster.spec) });
  const staysUp = plan.mode === "interactive" || plan.isRemote;
  const show = progressPrinter<StoredMiniCluster>(attendance.startedAt, ({ status = {} }) =>
    isTrouble(status),
  );
  const prefix = Buffer.from(attendance.isOneOfMany ? `${plan.name}: ` : "");
  const openOutput = (): ReturnType<typeof leadOutput> =>
    leadOutput(client, cluster, {
      signal,
      write: (line) => process.stdout.write(Buffer.concat([prefix, line])),
    });
  const output = staysUp ? undefined : openOutput();
  const last = await untilEnded(client, miniClusters, cluster, {
    signal,
    isDone: ({ status, metadata }) =>
      isFinal(status?.phase) ||
      (staysUp &&
        status?.reason === "Running" &&
        status.ready === status.size &&
        status.observedGeneration === metadata.generation) ||
      (staysUp && status?.phase === "Running" && !!plan.spec.minSize),
    onChange: (seen) => {
      attendance.onChange(seen);
      output?.update(seen);
      if (!isFinal(seen.status?.phase)) show(seen);
    },
  });
  await (output ?? (last.status?.phase === "Failed" ? openOutput() : undefined))?.finish(last);
  if (last.status?.phase === "Failed" && !signal.aborted) await showCulprit(client, last);
  show(last);
  // Where this process is the controller, it must stay until it has cleaned up.
  if (plan.spec.cleanup && isFinal(last.status?.phase) && last.status?.jobUID)
    await untilEnded(client, miniClusters, last, { signal, isDone: () => false });
  return last;
}
