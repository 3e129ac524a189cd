import { conditionOf } from "../../../controller/pods.ts";
import { type Job, timestamp } from "../../../kube/objects.ts";
import type { Report } from "../../../protocol/report.ts";
import type { Status } from "../../api/status.ts";
import type { Plan } from "../../plan/plan.ts";
import { hasBegun } from "./progress.ts";
import { currentRanks, hasJoined, mainContainerStatus, type Rank } from "./ranks.ts";

export type Attempts = Pick<Status, "attempts" | "leads">;

type Times = Pick<Status, "startTime" | "scheduledTime" | "containersTime" | "readyTime">;

/**
 * `time`, or `earlier` if that is later. Steps can seem out of order, because their times come from several clocks
 * and the Job records its start only after it has created pods.
 */
function notBefore(earlier: string | undefined, time: string | undefined): string | undefined {
  return time && earlier && time < earlier ? earlier : time;
}

/** A lead becomes ready to tell of its hold, even if it never began the work. */
function isHeldUnbegun({ heldUntil, attempts }: Report): boolean {
  return !!heldUntil && !attempts;
}

/** When the lead says that the work began, or else whether it says that it never did. */
function leadsWord(lead: Rank | undefined): { reported?: number; hasNotBegun?: boolean } {
  if (!lead) return {};
  return { reported: lead.report.began ?? lead.notice?.joinedSince, hasNotBegun: isHeldUnbegun(lead.report) };
}

/**
 * When the cluster passed each step since it was last started or resumed. Pods come and go, so a time is kept once
 * status has it.
 */
export function timesOf(plan: Plan, job: Job, ranks: Rank[]): Times {
  const { startTime } = job.status ?? {};
  if (job.spec?.suspend || !startTime) return {};
  const previous = plan.cluster.status?.startTime === startTime ? plan.cluster.status : undefined;
  const current = currentRanks(ranks).filter(
    ({ pod }) => (pod.metadata.creationTimestamp ?? "") >= startTime || !pod.metadata.deletionTimestamp,
  );
  const begun = hasBegun(plan, current);
  const passed = (times: (string | undefined)[]): string | undefined => {
    const known = times.filter((time) => time !== undefined).sort();
    return known[plan.quorum - 1] ?? (begun ? known.at(-1) : undefined);
  };
  const since = (type: string): (string | undefined)[] =>
    current.map(({ pod }) =>
      conditionOf(pod, type)?.status === "True" ? conditionOf(pod, type)?.lastTransitionTime : undefined,
    );
  const started = current
    .map(({ pod }) => mainContainerStatus(pod)?.state)
    .map((state) => (state?.running ?? state?.terminated)?.startedAt);
  const { reported, hasNotBegun } = leadsWord(current[0]);
  const ready = plan.isRemote ? passed(since("Ready")) : since("Ready")[0];
  const scheduledTime = previous?.scheduledTime ?? notBefore(startTime, passed(since("PodScheduled")));
  const containersTime = previous?.containersTime ?? notBefore(scheduledTime, passed(started));
  const began = reported ? timestamp(reported) : begun ? ready : undefined;
  const readyTime = previous?.readyTime ?? notBefore(containersTime, began);
  if (hasNotBegun) return { startTime, scheduledTime, containersTime };
  return { startTime, scheduledTime, containersTime, readyTime };
}

/**
 * How often the work has been started: the count in status, plus each lead pod's starts since the last pass. `leads`
 * records how many of each pod's starts have been counted, so that none is counted twice.
 */
export function attemptsOf({ cluster: { status }, isRemote }: Plan, ranks: Rank[]): Attempts {
  let attempts = status?.attempts ?? 0;
  const leads: Record<string, number> = {};
  let before: string | undefined;
  for (const { pod, report, notice } of ranks.filter(({ index }) => index === 0 && !isRemote)) {
    const counted = status?.leads?.[pod.metadata.name] ?? 0;
    const started = isHeldUnbegun(report)
      ? 0
      : Math.max(counted, report.attempts ?? notice?.attempts ?? 0, hasJoined({ pod, notice }) ? 1 : 0);
    attempts += started - counted;
    // An attempt that only a worker remembers is put down to the lead before, which may yet report it.
    const missed = Math.max(0, (report.earlierAttempts ?? notice?.earlierAttempts ?? 0) + started - attempts);
    attempts += missed;
    if (missed > 0 && before) leads[before] = (leads[before] ?? 0) + missed;
    if (started > 0) leads[pod.metadata.name] = started;
    before = pod.metadata.name;
  }
  return { attempts, leads: Object.keys(leads).length > 0 ? leads : undefined };
}
