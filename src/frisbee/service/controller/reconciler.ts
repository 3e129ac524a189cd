import type { BlockedError } from "../../../controller/blocked.ts";
import { ownChild } from "../../../controller/children.ts";
import type { Reconciler, Setup } from "../../../controller/reconciler.ts";
import type { Pod } from "../../../kube/objects.ts";
import { keyOf } from "../../../kube/objects.ts";
import { pods, services } from "../../../kube/resources.ts";
import { parseSpec } from "../../../schema/parse-spec.ts";
import { withSkipped } from "../../jobs/outcome.ts";
import { isFinal } from "../../lifecycle.ts";
import { finalizers, labels } from "../../names.ts";
import type { ServiceSpec, StoredService } from "../api/service.ts";
import { frisbeeServices, serviceSpec } from "../api/service.ts";
import type { Caches, State } from "./observe.ts";
import { observe, retryDelayMs } from "./observe.ts";
import type { PhaseAndReason } from "./status.ts";
import { statusOf } from "./status.ts";

function trimPod({ metadata, spec, status }: Pod): Pod {
  return {
    metadata: { ...metadata, annotations: undefined },
    spec: { nodeName: spec?.nodeName, containers: [] },
    status,
  };
}

function blockedSummary({ isFinal, reason, message }: BlockedError): PhaseAndReason {
  if (isFinal) return { phase: "Failed", reason: "Failed", message };
  return { phase: "Pending", reason: reason === "OperatorOutdated" ? reason : undefined, message };
}

export function createReconciler(setup: Setup): Reconciler<StoredService, ServiceSpec, State> {
  const { client, watch, now } = setup;
  // Both children have their Service's name.
  const children = { ownerKey: keyOf, labelSelector: labels.createdBy };
  const caches: Caches = {
    services: watch(frisbeeServices, { ownerKey: keyOf }),
    pods: watch(pods, { ...children, trim: trimPod }),
    addresses: watch(services, { ...children, metadataOnly: true }),
  };
  return {
    objects: caches.services,
    parseSpec: (spec) => parseSpec(serviceSpec, spec),
    newState: () => ({}),
    isFinished: ({ status }) => isFinal(status?.phase),
    isUp: ({ status }) => !!status?.ready,
    reconcile: async (pass) => {
      const { summary, pod, requeueAt } = await observe({ ...setup, ...pass, caches });
      return {
        status: withSkipped(statusOf(pass.object, summary, pod, now()), pass.state.skipped ?? [], now()),
        requeueAt,
      };
    },
    whenBlocked: ({ object }, error) => ({
      status: statusOf(object, blockedSummary(error), undefined, now()),
    }),
    events: ({ status }, { phase = "", message = "" }) =>
      phase === status?.phase
        ? []
        : [{ type: phase === "Failed" ? "Warning" : "Normal", reason: phase, message }],
    // The pod of a Service that failed is kept, for its log. The pod of a Scenario's step or a Cluster's job is kept
    // too, unless one of its containers still runs.
    cleanUp: async (service) => {
      const pod =
        service.status?.phase === "Success" && ownChild(caches.pods, service, service.metadata.name);
      if (!pod || pod.metadata.deletionTimestamp) return;
      const hasStopped = pod.status?.containerStatuses?.every(({ state }) => state?.terminated);
      if (!hasStopped || !service.metadata.labels?.[labels.ownerKind]) await client.delete(pods, pod);
    },
    retryDelayMs: () => retryDelayMs,
    upstreamFinalizer: finalizers.service,
    runOnce: { children: [caches.pods], isRecorded: ({ status }) => !!status?.podUID },
  };
}
