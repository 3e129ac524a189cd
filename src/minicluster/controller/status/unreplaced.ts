import type { Job } from "../../../kube/objects.ts";
import type { Plan } from "../../plan/plan.ts";
import { entrypointRemedy } from "./entrypoint.ts";
import { podFailure } from "./failure.ts";
import { failed, type PhaseAndReason } from "./phase.ts";
import { currentRanks, leadOf, type Rank } from "./ranks.ts";

/** A Job never replaces a pod that has exited with 0, as a lost one does whose ENTRYPOINT swallows the agent's exit code. */

/** The failure for such a pod. `rank` is unset if the pod has gone. */
export function unreplacedLoss(index: number, rank: Rank | undefined): PhaseAndReason {
  const message = `rank ${index} was lost, and cannot be replaced, because the image's ENTRYPOINT exited with 0; make it exec its arguments, or ${entrypointRemedy}`;
  return { ...failed("OutcomeUnknown", message), failure: rank && podFailure(rank) };
}

/** A Job lists these as ranges, such as `1,3-5`. */
function completedIndexesOf({ status }: Job): number[] {
  return (status?.completedIndexes?.match(/[^,]+/g) ?? []).flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}

/** The failure of a MiniCluster whose lead would wait for ever for such a worker. */
export function unreplacedWorker(plan: Plan, job: Job, ranks: Rank[]): PhaseAndReason | undefined {
  if (!plan.main.useEntrypoint || leadOf(ranks)?.state === "Done") return undefined;
  const current = new Map(currentRanks(ranks).map((rank) => [rank.index, rank]));
  // With `completeWorkers` a worker's own agent may exit with 0, so a pod that has gone shows nothing.
  const ifGone = plan.spec.flux?.completeWorkers ? "Done" : "Lost";
  const index = completedIndexesOf(job).find(
    (each) => each > 0 && each < plan.size && (current.get(each)?.state ?? ifGone) === "Lost",
  );
  return index === undefined ? undefined : unreplacedLoss(index, current.get(index));
}
