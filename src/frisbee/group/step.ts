import type * as z from "zod";
import { awaitAll } from "../../controller/await-all.ts";
import type { Cache } from "../../controller/cache.ts";
import { createChild, ownChild } from "../../controller/children.ts";
import { isOwnedBy } from "../../controller/ownership.ts";
import type { Result, Setup } from "../../controller/reconciler.ts";
import { earliest } from "../../controller/reconciler.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { keyOf } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resources.ts";
import type { Problem } from "../../schema/rules.ts";
import type { ChildRecord, FrisbeeObject } from "../children.ts";
import {
  checkNotBegunByFrisbee,
  endRecord,
  frisbeeState,
  isActive,
  jobMetadata,
  messageBudget,
  updateRecord,
} from "../children.ts";
import { TerminalError, toWaitError, WaitError } from "../errors.ts";
import type { JobParent, Started } from "../jobs/advance.ts";
import { advance, withScheduled } from "../jobs/advance.ts";
import { conclusiveStatus, explainError } from "../jobs/outcome.ts";
import type { PhaseAndReason } from "../jobs/phase.ts";
import { failureFromJobs } from "../jobs/phase.ts";
import { statusOf } from "../jobs/status.ts";
import { isFinal } from "../lifecycle.ts";
import { jobName } from "../names.ts";
import { expectedTimeline } from "../schedule/timeline.ts";
import { instancesOf } from "../templated.ts";
import type { QueryPoller } from "../triggers/prometheus.ts";
import type { GroupSpec, GroupStatus, StoredGroup } from "./api/group.ts";
import { timelineOf } from "./api/group.ts";

/** The part of a group's controller that is particular to Cluster or to Cascade. */
export interface GroupKind<Spec extends GroupSpec, Job extends FrisbeeObject> {
  resource: Resource<StoredGroup>;
  jobs: Resource<Job>;
  spec: z.ZodType<Spec>;
  finalizer: string;
  problemsOf(object: KubeObject, spec: Spec): Problem[];
  /** Reads and checks the Templates and expands the macros. It resolves with the status that keeps them. */
  prepare(setup: Setup, object: StoredGroup, spec: Spec): Promise<GroupStatus>;
  /** Renders one job from the status that `prepare` gave. */
  specOfJob(object: StoredGroup, spec: Spec, index: number): object;
  /** The time at which jobs that cannot run fail the group, and the message for it. */
  givesUp?(spec: Spec, activeJobs: Job[]): { at: number; message: string } | undefined;
}

export interface GroupState {
  pollers: Map<string, QueryPoller>;
}

export interface GroupPass<Spec extends GroupSpec, Job extends FrisbeeObject> extends Setup, JobParent {
  kind: GroupKind<Spec, Job>;
  cache: Cache<Job>;
  object: StoredGroup;
  spec: Spec;
  state: GroupState;
}

type AnyPass = GroupPass<GroupSpec, FrisbeeObject>;

/** Brings the results up to date. It also finds the jobs that an interrupted pass created but did not record. */
function collect({ cache, object, now }: AnyPass, stored: GroupStatus): GroupStatus {
  const budget = messageBudget(stored.results?.length ?? 1);
  const results = stored.results?.map((record, index) => {
    if (record.phase && !isActive(record)) return record;
    const found = ownChild(cache, object, jobName(object.metadata.name, index));
    if (!found && !record.phase) return record;
    return updateRecord(record, found && { object: found, state: frisbeeState(found) }, budget, now());
  });
  const unstarted = results?.findIndex(({ phase }) => !phase) ?? 0;
  return withScheduled(
    { ...stored, results },
    (unstarted < 0 ? (results?.length ?? 0) : unstarted) - 1,
    now(),
  );
}

async function startJobs(pass: AnyPass, progress: GroupStatus, due: number[]): Promise<Started<GroupStatus>> {
  const { client, cache, kind, object, spec } = pass;
  const results = [...(progress.results ?? [])];

  const start = async (index: number): Promise<WaitError | undefined> => {
    if (results[index]?.phase) return undefined;
    const metadata = jobMetadata(kind.resource, object, index);
    const job = { metadata, spec: kind.specOfJob(object, spec, index) };
    try {
      const created = cache.remember(await createChild(client, object, { kind: kind.jobs, object: job }));
      results[index] = {
        phase: "Pending",
        uid: created.metadata.uid,
        creationTime: created.metadata.creationTimestamp,
      };
      return undefined;
    } catch (error) {
      return toWaitError(error);
    }
  };
  const waits = await awaitAll(due.map(start));
  const blocked = waits.findIndex(Boolean);
  const last = (blocked < 0 ? due.at(-1) : due[blocked - 1]) ?? -1;
  return { progress: { ...progress, results }, last, wait: waits[blocked] };
}

/** A group runs only once all of its jobs do, so that a step that waits for it finds every one of them. */
function withWaits({ object }: AnyPass, status: GroupStatus): GroupStatus {
  const { results = [], phase } = status;
  const waiting = results.findIndex((result) => result.phase === "Pending");
  const startTime = status.startTime ?? results.flatMap(({ startTime }) => startTime ?? []).sort()[0];
  if (waiting < 0 || isFinal(phase)) {
    const ready =
      phase === "Running" && results.every((result) => result.phase !== "Running" || result.ready);
    return { ...status, startTime, ready: ready || undefined };
  }
  const wait = `${jobName(object.metadata.name, waiting)}: ${results[waiting]?.message ?? "it was just created"}`;
  const summary =
    phase === "Running"
      ? { phase: "Pending", reason: "Pending", message: wait }
      : { message: `${status.message}; ${wait}` };
  return { ...status, ...summary, startTime, ready: undefined };
}

function conclude({ now }: AnyPass, progress: GroupStatus, summary: PhaseAndReason): GroupStatus {
  const stop = (record: ChildRecord): ChildRecord =>
    isActive(record) ? endRecord(record, { phase: "Stopped" }, now()) : record;
  const results = summary.phase === "Failed" ? progress.results?.map(stop) : progress.results;
  return conclusiveStatus({ ...progress, results, ready: undefined }, summary, now());
}

async function initialize(pass: AnyPass): Promise<Result<StoredGroup>> {
  const { kind, object, spec, pauseReason, now } = pass;
  checkNotBegunByFrisbee(object);
  if (pauseReason) throw new WaitError(pauseReason, {});
  const count = instancesOf(spec);
  const progress = {
    ...(await kind.prepare(pass, object, spec)),
    results: Array.from({ length: count }, () => ({})),
    scheduledJobs: -1,
    expectedTimeline: expectedTimeline(object, timelineOf(spec), count),
  };
  // No job starts before this is stored, so that all of them come from the same Template and inputs.
  const summary = { phase: "Pending", reason: "Pending", message: `Scheduled jobs: '0/${count}'` } as const;
  return { status: statusOf<GroupStatus>(progress, summary, now()), requeueAt: now() };
}

async function chooseStep(pass: AnyPass, progress: GroupStatus): Promise<Result<StoredGroup>> {
  const { kind, cache, object, spec, now } = pass;
  if (!progress.results) return initialize(pass);
  const failure = failureFromJobs(object.metadata.name, spec, progress.results);
  if (failure) return { status: conclude(pass, progress, failure) };
  const active = cache
    .ownedBy(keyOf(object))
    .filter((job) => isOwnedBy(job, object) && !isFinal(job.status?.phase));
  const stuck = kind.givesUp?.(spec, active);
  if (stuck && stuck.at <= now()) throw new TerminalError(stuck.message);
  const result = await advance(pass, progress, (current, due) => startJobs(pass, current, due));
  return {
    ...result,
    status: withWaits(pass, result.status),
    requeueAt: earliest(result.requeueAt, stuck?.at),
  };
}

/** Takes a group one step further: it collects results, starts the jobs that are due, or ends the group. */
export async function stepGroup(pass: AnyPass): Promise<Result<StoredGroup>> {
  const progress = collect(pass, pass.object.status ?? {});
  try {
    return await chooseStep(pass, progress);
  } catch (error) {
    const { summary, ...retry } = explainError(error, pass.now());
    return { ...retry, status: conclude(pass, progress, summary) };
  }
}
