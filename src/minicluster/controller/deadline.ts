import type { Job, PodTemplate } from "../../kube/objects.ts";
import { annotations } from "../api/names.ts";
import type { Plan } from "../plan/plan.ts";
import type { Context } from "./context.ts";
import { isUp, leadOf, type Rank } from "./status/ranks.ts";

/**
 * At its own deadline a Job deletes its pods, and their logs and results with them. So it is the lead that stops the
 * work, and the Job's deadline leaves time for that, the download and a hold. The operator tells the lead the exact time,
 * and ends the Job if no lead is there by then. With the operator down, the lead counts from its own start.
 */

const noticeMs = 60_000;
const marginSeconds = 30;
/** Results wait in the pods for as long as it takes, unless `keepSeconds` is set. */
const endlessSeconds = 10 * 365 * 86_400;

export interface Deadline {
  /** When it passes, in milliseconds since the epoch. */
  at: number;
  /** When the lead is to be told. */
  handOverAt: number;
}

/** The Job's `activeDeadlineSeconds`. A remote cluster has no lead, so its Job keeps the deadline itself. */
export function jobDeadlineSeconds(
  { spec, isRemote, workspace }: Plan,
  template?: PodTemplate,
): number | undefined {
  if (!spec.deadlineSeconds || isRemote) return spec.deadlineSeconds || undefined;
  const stopSeconds = template?.spec?.terminationGracePeriodSeconds ?? 0;
  const waitSeconds =
    (workspace ?? spec.transfer?.download?.length) ? (spec.transfer?.keepSeconds ?? endlessSeconds) : 0;
  return spec.deadlineSeconds + stopSeconds + waitSeconds + (spec.holdSeconds ?? 0) + marginSeconds;
}

/** The deadline that holds, without Muster's extension. It differs from the spec's if someone has edited the Job. */
export function deadlineSecondsOf(plan: Plan, { spec }: Job): number | undefined {
  const seconds = spec?.activeDeadlineSeconds;
  return seconds === jobDeadlineSeconds(plan, spec?.template) ? plan.spec.deadlineSeconds : seconds;
}

/** The Job's deadline, if its clock runs. The clock starts afresh when the Job controller resumes the Job. */
export function deadlineOf(plan: Plan, job: Job): Deadline | undefined {
  const seconds = deadlineSecondsOf(plan, job);
  const { startTime, conditions = [] } = job.status ?? {};
  const isSuspended = conditions.some(({ type, status }) => type === "Suspended" && status === "True");
  if (!seconds || !startTime || isSuspended || job.spec?.suspend) return undefined;
  const at = Date.parse(startTime) + seconds * 1000;
  return { at, handOverAt: seconds === plan.spec.deadlineSeconds ? at - noticeMs : 0 };
}

/** The value that a lead's deadline annotation should have now, if it should have one. */
export function deadlineAnnotation(plan: Plan, job: Job, now: number): string | undefined {
  const { at = 0, handOverAt = Infinity } = deadlineOf(plan, job) ?? {};
  return now >= handOverAt ? String(at / 1000) : undefined;
}

/** Has the Job end its pods if the deadline has passed and no lead is there to keep it. */
export async function updateDeadline(
  { client, caches, now }: Context,
  plan: Plan,
  job: Job,
  ranks: Rank[],
): Promise<Job> {
  const { deadlineSeconds } = plan.spec;
  if (!deadlineSeconds || deadlineSecondsOf(plan, job) !== deadlineSeconds) return job;
  const lead = leadOf(ranks);
  const isKept =
    lead &&
    (lead.state === "Done" ||
      lead.state === "Failed" ||
      (isUp(lead) && !!lead.pod.metadata.annotations?.[annotations.deadline]));
  const isOverdue = !isKept && now() >= (deadlineOf(plan, job)?.at ?? Infinity);
  const activeDeadlineSeconds = isOverdue ? deadlineSeconds : jobDeadlineSeconds(plan, job.spec?.template);
  if (activeDeadlineSeconds === job.spec?.activeDeadlineSeconds) return job;
  const patch = { metadata: { uid: job.metadata.uid }, spec: { activeDeadlineSeconds } };
  return caches.jobs.remember(await client.patch(caches.jobs.kind, job.metadata, patch));
}
