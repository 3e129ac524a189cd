import { BlockedError } from "../../controller/blocked.ts";
import { createChild, findChild } from "../../controller/children.ts";
import type { Dependency } from "../../controller/dependency-watch.ts";
import { containerProblem, oneLine } from "../../controller/pods.ts";
import { earliest } from "../../controller/reconciler.ts";
import { latestWarningEvent } from "../../controller/warning-events.ts";
import { type Job, keyOf, type Pod } from "../../kube/objects.ts";
import { configMaps, jobs } from "../../kube/resources.ts";
import { isReplaced } from "../../repeat/api.ts";
import { shortName } from "../../schema/fields.ts";
import { type Batch, isFinal, type StoredBatch } from "../api/batch.ts";
import { batchJob, jobDeadlineLagSeconds, ownConfigMap } from "./children.ts";
import type { Context, ControllerContext } from "./context.ts";
import { cliStatus, failed, firstPodOf, jobEnd, summarize } from "./phase.ts";
import { resolve } from "./resolve.ts";
import { checkedSpec } from "./runs.ts";
import type { Observation } from "./status.ts";

export interface Observed extends Observation {
  dependencies?: Dependency[];
  requeueAt?: number;
}

/** How long the CLI gets to connect, and its probe to succeed, before status says that the CLI has not connected. */
const connectMs = 20_000;
const connecting = {
  reason: "Connecting",
  message: "the server does not answer yet; the log has the cause",
} as const;

export function podOf({ caches }: ControllerContext, batch: StoredBatch, job: Job): Pod | undefined {
  return firstPodOf(job.metadata.uid, caches.pods.ownedBy(keyOf(batch)));
}

export function deadlineOf({ metadata, spec }: StoredBatch): number {
  return Date.parse(metadata.creationTimestamp ?? "") + (spec?.deadlineSeconds ?? Infinity) * 1000;
}

async function ensureConfigMap({ client }: Context, batch: Batch): Promise<void> {
  await createChild(client, batch, { kind: configMaps, object: ownConfigMap(batch) });
}

/**
 * Finds a Job's pod. It asks the API server if the Job has ended or a started pod is missing, because the pod
 * cache may be behind and the Batch's result is final.
 */
async function latestPod(context: Context, batch: StoredBatch, job: Job): Promise<Pod | undefined> {
  const cached = podOf(context, batch, job);
  if (!jobEnd(job) && (cached || !batch.status?.startTime)) return cached;
  const labelSelector = `batch.kubernetes.io/controller-uid=${job.metadata.uid}`;
  const found = await context.client.list(context.caches.pods.kind, {
    namespace: job.metadata.namespace,
    labelSelector,
  });
  return firstPodOf(job.metadata.uid, found);
}

/** The Event that explains why a Batch has not started, if its pod does not. It restores a ConfigMap that has gone. */
async function explainWait(
  context: Context,
  batch: StoredBatch,
  job: Job,
  starting: { pod?: Pod } | undefined,
): Promise<string | undefined> {
  const { pod } = starting ?? {};
  const isWaitUnexplained =
    starting && (pod ? pod.spec?.nodeName && !containerProblem(pod) : !job.spec?.suspend);
  const warningEvent = await latestWarningEvent(
    context,
    context.state,
    isWaitUnexplained ? (pod ?? job) : undefined,
  );
  if (/"batch-(volume|owner)"/.test(warningEvent ?? "") && context.spec.state === "valid") {
    await ensureConfigMap(context, { ...batch, spec: context.spec.value }).catch((error: unknown) => {
      if (!(error instanceof BlockedError)) throw error;
    });
  }
  return warningEvent;
}

async function follow(context: Context, batch: StoredBatch, job: Job): Promise<Observed> {
  const pod = await latestPod(context, batch, job);
  const summary = summarize(job, pod, batch.status ?? {});
  // The controller enforces the deadline last. The pod's and the Job's own deadlines give more detail, but
  // they do not apply to a suspended Job or to one that the Infinispan operator created.
  const overdueAt = deadlineOf(batch) + 2 * jobDeadlineLagSeconds * 1000;
  if (isFinal(summary.phase)) return { job, summary };
  if (isReplaced(batch))
    return { job, summary: failed("Replaced", `the next run was due; ${summary.message}`) };
  if (context.now() >= overdueAt)
    return { job, summary: failed("DeadlineExceeded", `the deadline passed; ${summary.message}`) };
  const lateAt =
    summary.reason === "Running" && !cliStatus(pod)?.ready
      ? Date.parse(summary.startTime ?? "") + connectMs
      : undefined;
  if (lateAt && context.now() >= lateAt)
    return { job, summary: { ...summary, ...connecting }, requeueAt: earliest(overdueAt) };
  const warningEvent = await explainWait(
    context,
    batch,
    job,
    summary.reason === "Starting" ? { pod } : undefined,
  );
  const explanation =
    warningEvent && !pod
      ? ({
          reason: "CreateRefused",
          message: `waiting for a pod, which was refused: ${warningEvent}`,
        } as const)
      : { message: warningEvent ?? summary.message };
  return {
    job,
    summary: { ...summary, ...explanation },
    requeueAt: earliest(context.state.eventPoll?.nextAt, overdueAt, lateAt),
  };
}

/** The phase of a Batch that has no Job yet. It is `Initialized` once its cluster has been found. */
export function phaseBeforeJob({ status }: StoredBatch): "Initializing" | "Initialized" {
  return status?.phase === "Initialized" || status?.clusterUID ? "Initialized" : "Initializing";
}

/**
 * Starts a Batch in two passes. The first records the cluster's UID. The second reads the cluster again and
 * creates the Job.
 */
async function begin(context: Context, batch: Batch, deadline: number): Promise<Observed> {
  const { client, caches, now } = context;
  const { clusterUID } = batch.status ?? {};
  const phase = phaseBeforeJob(batch);
  const target = await resolve(client, batch);
  if ("unready" in target)
    return {
      summary: { phase, reason: "ResourceNotReady", message: target.unready },
      dependencies: target.dependencies,
    };
  if (clusterUID && target.uid !== clusterUID)
    return {
      summary: failed("ClusterReplaced", `the cluster's UID was ${clusterUID}, and is now ${target.uid}`),
    };
  await ensureConfigMap(context, batch);
  if (phase === "Initializing")
    return {
      clusterUID: target.uid,
      summary: { phase: "Initialized", reason: "Starting", message: "creating the Job" },
    };
  const secondsLeft = deadline < Infinity ? Math.max(1, Math.ceil((deadline - now()) / 1000)) : undefined;
  const created = await createChild(client, batch, {
    kind: jobs,
    object: batchJob(batch, target, secondsLeft),
  });
  return follow(context, batch, caches.jobs.remember(created));
}

/** Observes the state of a Batch, and creates its children if it has never had a Job. */
export async function observe(context: Context, batch: StoredBatch): Promise<Observed> {
  const { client, caches, now } = context;
  const { metadata, status } = batch;
  const job = status?.phase && (await findChild(client, caches.jobs, batch, shortName(metadata.name)));
  if (job && [undefined, job.metadata.uid].includes(status.jobUID)) return follow(context, batch, job);
  if (status?.jobUID || status?.phase === "Running")
    return {
      summary: failed("OutcomeUnknown", "outcome unknown: the Job was deleted; the script is not run again"),
    };
  if (isFinal(status?.phase))
    return {
      summary: failed(
        "OutcomeUnknown",
        `another operator ended it as ${status?.phase}: ${oneLine(status?.reason)}`,
      ),
    };
  if (isReplaced(batch))
    return { summary: failed("Replaced", `the next run was due; ${status?.message ?? "no line had run"}`) };
  const spec = checkedSpec(context);
  const deadline = deadlineOf(batch);
  if (now() >= deadline)
    return {
      summary: failed(
        "DeadlineExceeded",
        ["the deadline passed before any line ran", status?.message].filter(Boolean).join("; "),
      ),
    };
  const observed = await begin(context, { ...batch, spec }, deadline);
  return observed.job ? observed : { ...observed, requeueAt: earliest(deadline) };
}
