import { inBatches } from "../../controller/await-all.ts";
import type { NewEvent } from "../../controller/events.ts";
import { isOwnedBy } from "../../controller/ownership.ts";
import type { Reconciler, Setup } from "../../controller/reconciler.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { keyOf } from "../../kube/objects.ts";
import { readerInto } from "../../schema/expression.ts";
import { parseSpec } from "../../schema/parse-spec.ts";
import type { ChildRecord, FrisbeeObject } from "../children.ts";
import {
  blockedPhase,
  conclusiveStatus,
  phaseEvents,
  refuseProblems,
  specAndPause,
} from "../jobs/outcome.ts";
import { isFinal } from "../lifecycle.ts";
import { jobName } from "../names.ts";
import { compilePacing } from "../schedule/pacing.ts";
import { watchChildren } from "../watch-children.ts";
import type { GroupSpec, GroupStatus, StoredGroup } from "./api/group.ts";
import type { GroupKind, GroupState } from "./step.ts";
import { stepGroup } from "./step.ts";

function scheduledEvents(
  { metadata, status: previous }: StoredGroup,
  { scheduledJobs = -1 }: GroupStatus,
): NewEvent[] {
  const first = (previous?.scheduledJobs ?? -1) + 1;
  if (scheduledJobs < first) return [];
  const names = [...new Set([first, scheduledJobs])].map((index) => jobName(metadata.name, index));
  return [{ type: "Normal", reason: "Scheduled", message: names.join(" to ") }];
}

export function createGroupReconciler<Spec extends GroupSpec, Job extends FrisbeeObject>(
  setup: Setup,
  kind: GroupKind<Spec, Job>,
): Reconciler<StoredGroup, Spec, GroupState> {
  const { client, watch, now } = setup;
  const objects = watch(kind.resource, { ownerKey: keyOf });
  const cache = watchChildren(setup, kind.resource, kind.jobs);
  const recordOf = ({ metadata, status }: StoredGroup, job: KubeObject): ChildRecord | undefined =>
    status?.results?.[Number(job.metadata.name.slice(metadata.name.length + 1)) - 1];
  return {
    objects,
    parseSpec: (spec) => parseSpec(kind.spec, spec),
    newState: () => ({ pollers: new Map() }),
    isFinished: ({ status }) => isFinal(status?.phase),
    isUp: ({ status }) => !!status?.ready,
    reconcile: ({ object, state, spec: parsed }) => {
      const { spec, pauseReason } = specAndPause(parsed, !!object.status?.results);
      if (!object.status?.results) refuseProblems(kind.problemsOf(object, spec));
      const pacing = compilePacing(spec, readerInto([]));
      return stepGroup({ ...setup, kind, cache, object, spec, state, pacing, pauseReason });
    },
    whenBlocked: ({ object }, error) => ({
      status: conclusiveStatus(object.status ?? {}, blockedPhase(error), now()),
    }),
    events: (object, next) => [...scheduledEvents(object, next), ...phaseEvents(object, next)],
    // The jobs that have ended are kept, for their logs.
    cleanUp: (object) => {
      const unfinished = cache
        .ownedBy(keyOf(object))
        .filter(
          (job) =>
            isOwnedBy(job, object) &&
            !job.metadata.deletionTimestamp &&
            !isFinal(recordOf(object, job)?.phase),
        );
      return inBatches(unfinished, (job) => client.delete(kind.jobs, job));
    },
    // Each pass writes every result, so in a large group, jobs that change close together share one pass.
    minIntervalMs: ({ status }) => status?.results?.length ?? 0,
    upstreamFinalizer: kind.finalizer,
    runOnce: {
      children: [cache],
      isRecorded: (object, job) => isFinal(object.status?.phase) || !!recordOf(object, job)?.phase,
    },
  };
}
