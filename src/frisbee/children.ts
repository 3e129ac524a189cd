import * as z from "zod";
import { ownerReferences, recordFinalizer, rootAnnotation, rootName } from "../controller/ownership.ts";
import type { Managed } from "../controller/reconciler.ts";
import type { KubeObject, Metadata } from "../kube/objects.ts";
import { timestamp } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { headWithin, storedSizeOf, tailWithin } from "../kube/stored-size.ts";
import { flag, shortName, text } from "../schema/fields.ts";
import { time } from "../schema/status-fields.ts";
import { TerminalError } from "./errors.ts";
import type { Lifecycle, Phase } from "./lifecycle.ts";
import { isFinal } from "./lifecycle.ts";
import { jobName, labels } from "./names.ts";

/** How Scenarios, Clusters and Cascades create their children, follow them, and remember how they ended. */

export const childRecord = z.object({
  uid: text("The child's UID, until it has ended."),
  phase: text("`Pending`, `Running`, `Success`, `Failed`, or `Stopped` if its parent removed it."),
  reason: text("Why it failed, in one word."),
  message: text("What it waits for, or why it failed."),
  ready: flag("Whether it runs and is ready."),
  creationTime: time("When it was created."),
  startTime: time("When its wait ended, and its work began."),
  completionTime: time("When it ended."),
});

export type ChildRecord = z.output<typeof childRecord>;

/** What a child's own status says, in the terms that all kinds share. */
export interface ChildState extends Omit<ChildRecord, "uid" | "phase" | "creationTime"> {
  phase: Phase;
  /** The end of what the child's work printed. The record of a failure has this text below the cause. */
  output?: string;
  /** Set if a child that runs waits for something, which its message names. */
  isHeldUp?: boolean;
}

export type FrisbeeObject = KubeObject & {
  status?: Lifecycle & { ready?: boolean; startTime?: string; output?: string; results?: ChildRecord[] };
};

/** The state of a child of any of Frisbee's kinds. */
export function frisbeeState({ status = {} }: FrisbeeObject): ChildState {
  const { phase, reason, message = "it has no status yet", ready, startTime, completionTime } = status;
  // The output of a Cluster is that of its first job to fail. That job's record has the output below the cause.
  const failedJob = status.results?.find((job) => job.phase === "Failed");
  return {
    output: status.output ?? failedJob?.message?.split("\n").slice(1).join("\n"),
    phase: (phase as Phase | undefined) || "Pending",
    reason,
    message,
    ready,
    startTime,
    completionTime,
  };
}

export function isActive({ phase }: { phase?: string }): boolean {
  return phase === "Pending" || phase === "Running";
}

/** The metadata of a child that must run only once. It takes Frisbee's labels from its parent. */
export function childMetadata(
  kind: Resource,
  parent: KubeObject,
  name: string,
  own: Metadata["labels"],
): Metadata {
  return {
    name,
    namespace: parent.metadata.namespace,
    labels: { ...own, [labels.createdBy]: shortName(parent.metadata.name), [labels.ownerKind]: kind.kind },
    annotations: { [rootAnnotation]: rootName(parent) },
    ownerReferences: ownerReferences(kind, parent),
    finalizers: parent.metadata.uid ? [recordFinalizer] : undefined,
  };
}

export function endRecord<R extends ChildRecord>(record: R, ending: ChildRecord, now: number): R {
  const cleared = { uid: undefined, ready: undefined, reason: undefined, message: undefined };
  return { ...record, ...cleared, completionTime: timestamp(now), ...ending };
}

/** The room for the message of each of a parent's children, in bytes, so that its status stays small enough. */
export function messageBudget(children: number): number {
  return Math.min(1500, Math.floor((240 * 1024) / children));
}

/** Adds as much of a child's output to its cause as fits. The end is kept, since that is where programs say why they fail. */
function withOutput(cause: string, { output = "" }: ChildState, budget: number): string {
  const whole = output.trimEnd();
  const end = tailWithin(whole.slice(-budget), budget - storedSizeOf(cause)).text;
  // A line that has lost its start could mislead, so it is kept only if it is the only one.
  const text = end === whole ? end : end.slice(end.indexOf("\n") + 1);
  return text ? `${cause}\n${text}` : cause;
}

/** Brings the record of a child that was active up to date. A child that has gone without a result has failed. */
export function updateRecord<R extends ChildRecord>(
  record: R,
  seen: { object: KubeObject; state: ChildState } | undefined,
  budget: number,
  now: number,
): R {
  if (!seen || (seen.object.metadata.deletionTimestamp && !isFinal(seen.state.phase))) {
    const message = "it was deleted before it ended, so its outcome is unknown";
    return endRecord(record, { phase: "Failed", reason: "OutcomeUnknown", message }, now);
  }
  const { phase, reason, ready, completionTime = timestamp(now) } = seen.state;
  const { uid, creationTimestamp: creationTime } = seen.object.metadata;
  const message = headWithin(seen.state.message ?? "", budget);
  const startTime =
    record.startTime ?? seen.state.startTime ?? (phase === "Running" ? timestamp(now) : undefined);
  const begun = { ...record, phase, creationTime, startTime };
  if (phase === "Failed")
    return endRecord(
      begun,
      { reason, message: withOutput(message, seen.state, budget), completionTime },
      now,
    );
  if (phase === "Success") return endRecord(begun, { completionTime }, now);
  return {
    ...begun,
    uid,
    reason: undefined,
    ready: ready || undefined,
    message: phase === "Pending" || seen.state.isHeldUp ? message : undefined,
  };
}

/** Throws for an object that Frisbee's own controller began, since nothing records what has run. */
export function checkNotBegunByFrisbee({ status }: Managed): void {
  if (status?.phase && !status.observedGeneration)
    throw new TerminalError(
      "Frisbee's controller began this, so its outcome is unknown; it is not run again",
    );
}

/** The metadata of a job of a Cluster or a Cascade. */
export function jobMetadata(kind: Resource, group: KubeObject, index: number): Metadata {
  const { name, labels: own } = group.metadata;
  return childMetadata(kind, group, jobName(name, index), { [labels.action]: shortName(name), ...own });
}
