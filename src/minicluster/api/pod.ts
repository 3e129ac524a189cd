import type * as k8s from "@kubernetes/client-node";
import * as z from "zod";
import type { PodSpec } from "../../kube/objects.ts";
import { coreType } from "../../schema/core.ts";
import { flag, labelMap, quantity, text, textMap } from "../../schema/fields.ts";

const toleration = z.strictObject({
  key: text("The taint's key."),
  operator: text("`Equal` or `Exists`."),
  value: text("The taint's value."),
  effect: text("The taint's effect."),
});

export const pod = z.strictObject({
  labels: labelMap("Labels for the pods. Muster's own win."),
  annotations: textMap("Annotations for the pods."),
  restartPolicy: text("Always `Never`; see `retries` and `backoffLimit`."),
  serviceAccountName: text("The pods' service account."),
  automountServiceAccountToken: flag("Mounts its token. Off if unset."),
  runtimeClassName: text("The pods' RuntimeClass."),
  schedulerName: text("The pods' scheduler."),
  dnsPolicy: text("The pods' DNS policy."),
  hostIPC: flag("Shares the node's IPC namespace."),
  hostPID: flag("Shares the node's process namespace."),
  hostNetwork: flag("Shares the node's network. Each pod then needs a node of its own."),
  nodeSelector: textMap("Labels that a node must have."),
  nodeAffinity: z
    .record(z.string(), z.array(z.string()))
    .optional()
    .describe("Labels that a node must have, each with the values allowed."),
  tolerations: z.array(toleration).optional().describe("Taints that the pods tolerate."),
  resources: z
    .record(z.string(), quantity)
    .optional()
    .describe("Requests for the Flux container, where it sets none of its own."),
  securityContext: coreType<k8s.V1PodSecurityContext>("PodSecurityContext")
    .optional()
    .describe("The pods' security context."),
});

export const podTemplate = z.strictObject({
  metadata: z
    .strictObject({ labels: labelMap("More labels."), annotations: textMap("More annotations.") })
    .optional()
    .describe("Merged over the pods' metadata."),
  spec: coreType<Partial<PodSpec>>("PodSpec")
    .optional()
    .describe("Containers, volumes and variables merge by name, mounts by path. Other lists replace."),
});
