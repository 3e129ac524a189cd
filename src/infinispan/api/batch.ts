import { createHash } from "node:crypto";
import * as z from "zod";
import type { ConfigMap, KubeObject } from "../../kube/objects.ts";
import { resource } from "../../kube/resources.ts";
import { healthColumn, runsStatus } from "../../repeat/api.ts";
import { type CustomResource, columns } from "../../schema/custom-resource.ts";
import { text } from "../../schema/fields.ts";
import { onCreateOnly, type Rule } from "../../schema/rules.ts";
import { conditions, observedGeneration, time } from "../../schema/status-fields.ts";
import { type BatchSpec, batchSpec, isParent, isParentCel } from "./spec.ts";

export type Phase = "Initializing" | "Initialized" | "Running" | "Succeeded" | "Failed";

/** Every reason of the conditions `Complete` and `Failed`, with its meaning. */
export const reasons = {
  ResourceNotReady: "The cluster or the script's ConfigMap is missing, or the cluster is not stable.",
  NameConflict: "The name of the Job or the ConfigMap is held by another object. Muster tries again.",
  CreateRefused:
    "The API server refuses the Job, its pod or its ConfigMap, as a quota does. The Batch waits.",
  OperatorOutdated:
    "The spec has something that only a newer operator knows. The Batch waits for that operator.",
  Starting: "The pod is yet to run. The message says what it waits for.",
  Running: "The script runs.",
  Connecting: "The CLI has not reached the server for a while, and tries on. No line has run.",
  Completed: "Every line succeeded.",
  Unverified:
    "The Infinispan operator's Job exited with 0, which it also does when the server rejects a line.",
  CommandFailed: "A line failed. The message has its number, its text and the error.",
  ConnectionFailed: "The CLI could not connect or log in. No line ran.",
  StartFailed: "The container could not start, a Secret lacks a key, or a line is refused. No line ran.",
  ClusterReplaced: "The cluster is not the one that was there at first. No line ran.",
  DeadlineExceeded: "`deadlineSeconds` passed.",
  Repeating: "It has `repeat`. `runs` tells how each went.",
  Replaced: "This run gave way to the next. If it had started, some lines may have run.",
  InvalidSpec: "The spec, or a child made from it, is invalid. No line ran.",
  OutcomeUnknown:
    "The Job or its pod was lost, or the end of a backup or a restore was not seen. Some lines may have run, and none is run again.",
} as const;
export type Reason = keyof typeof reasons;

const status = z.object({
  phase: z
    .string()
    .describe("`Initializing` and `Initialized` while it waits, `Running`, then `Succeeded` or `Failed`."),
  message: text("What it waits for, or how it ended."),
  reason: text("The same, for a failure only."),
  output: text("The end of the script's output: up to 3 KiB, without colours or passwords."),
  clusterUID: text("The UID of the `Infinispan`, or of the release's StatefulSet."),
  jobUID: text("The one Job that this Batch ever has."),
  startTime: time("When the CLI's container started."),
  completionTime: time("When it ended."),
  ...runsStatus,
  lastRevision: text("With `rerunOnChange`: a digest of the spec and the ConfigMap that were last run."),
  observedGeneration,
  conditions: conditions(
    "`Complete`, `Failed`, `LastRunSucceeded`, `Overdue`, `Warning` and `OperatorOutdated`.",
  ),
});

export type BatchStatus = z.output<typeof status>;

/** A Batch as the API server holds it. Its spec is not trusted until it has been parsed. */
export type StoredBatch = KubeObject & { spec?: Partial<BatchSpec>; status?: BatchStatus };
export type Batch = KubeObject & { spec: BatchSpec; status?: BatchStatus };

export const batches = resource<StoredBatch>("infinispan.org/v2alpha1", "Batch", "batches");

export const batchCreationRules: Rule<KubeObject & { spec: BatchSpec }>[] = [
  {
    field: "metadata.name",
    message:
      "with repeat or rerunOnChange the name must fit 242 characters, since those of its runs begin with it",
    cel: `size(self.metadata.name) <= 242 || !${isParentCel("self.spec")}`,
    holds: ({ metadata, spec }) => metadata.name.length <= 242 || !isParent(spec),
  },
];

export const batchApi: CustomResource = {
  resource: batches,
  schema: z.object({ spec: batchSpec, status: status.optional() }).meta({
    description: "Runs an Infinispan CLI script once, and judges each of its lines.",
    "x-kubernetes-validations": batchCreationRules.map(onCreateOnly),
  }),
  columns: [columns.phase, columns.age, healthColumn, columns.message],
};

export function isFinal(phase: string | undefined): boolean {
  return phase === "Succeeded" || phase === "Failed";
}

/** The reason in one word. `status.reason` is a sentence, as the Infinispan operator writes it. */
export function reasonOf({ status }: StoredBatch): string | undefined {
  return status?.conditions?.find(({ type }) => type === "Complete")?.reason;
}

/**
 * A digest of all that decides what a run does. It is made from the spec as the API server holds it, with its keys in
 * order, so that it stays the same from one version of Muster to the next.
 */
export function revisionOf({ spec }: StoredBatch, script: ConfigMap | undefined): string {
  const work = { ...spec, repeat: undefined, suspend: undefined, rerunOnChange: undefined };
  return createHash("sha256")
    .update(JSON.stringify([work, script?.data, script?.binaryData]))
    .digest("hex")
    .slice(0, 16);
}
