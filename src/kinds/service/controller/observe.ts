import { BlockedError } from "../../../controller/blocked.ts";
import { Cache } from "../../../controller/cache.ts";
import { createChild, findChild, ownChild } from "../../../controller/children.ts";
import type { Environment } from "../../../controller/environment.ts";
import { containerProblem } from "../../../controller/pods.ts";
import type { Pass } from "../../../controller/reconciler.ts";
import { specToStart } from "../../../controller/spec.ts";
import type { EventPoll } from "../../../controller/warning-events.ts";
import { latestWarningEvent } from "../../../controller/warning-events.ts";
import type { Pod, Service } from "../../../kube/objects.ts";
import { pods, services } from "../../../kube/resources.ts";
import { describeProblems } from "../../../schema/parse-spec.ts";
import type { ServiceSpec, StoredService } from "../api/service.ts";
import { childrenOf } from "./children.ts";
import type { PhaseAndReason } from "./status.ts";
import { summarize } from "./status.ts";

export interface Caches {
  services: Cache<StoredService>;
  pods: Cache<Pod>;
  /** The core Services, which give the pods their DNS names. */
  addresses: Cache<Service>;
}

export interface State {
  eventPoll?: EventPoll;
}

interface Context extends Environment, Pass<StoredService, ServiceSpec, State> {
  caches: Caches;
}

interface Observed {
  summary: PhaseAndReason;
  pod?: Pod;
  requeueAt?: number;
}

export const retryDelayMs = 5_000;

/** Creates the core Service whenever it is missing, and the pod if there has never been one. */
async function ensureChildren(
  { client, caches, object, spec }: Context,
  existing: Pod | undefined,
): Promise<Pod> {
  const hasAddress = ownChild(caches.addresses, object, object.metadata.name);
  if (existing && hasAddress) return existing;
  const { pod, address, problems } = childrenOf(object, specToStart(spec));
  if (problems.length > 0) throw new BlockedError("InvalidSpec", describeProblems(problems));
  if (!hasAddress)
    caches.addresses.remember(await createChild(client, object, { kind: services, object: address }));
  return existing ?? caches.pods.remember(await createChild(client, object, { kind: pods, object: pod }));
}

async function observePod(context: Context, pod: Pod): Promise<Observed> {
  const summary = summarize(pod);
  const isSlow = summary.phase === "Pending" && pod.spec?.nodeName && !containerProblem(pod);
  const warning = await latestWarningEvent(context, context.state, isSlow ? pod : undefined);
  return {
    pod,
    summary: { ...summary, message: warning ?? summary.message },
    requeueAt: context.state.eventPoll?.nextAt,
  };
}

/** Creates what a Service lacks, and says what its pod is doing. */
export async function observe(context: Context): Promise<Observed> {
  const { client, caches, object, now } = context;
  const { name } = object.metadata;
  // Frisbee's controller records the time at which it created the pod, and not the pod's UID.
  const hadPod = object.status?.lastScheduleTime;
  const pod = hadPod
    ? await findChild(client, caches.pods, object, name)
    : ownChild(caches.pods, object, name);
  if (hadPod && !pod)
    return { summary: { phase: "Failed", message: "the pod was deleted, and its outcome is unknown" } };
  try {
    return await observePod(context, await ensureChildren(context, pod));
  } catch (error) {
    // A core Service that cannot be restored is no reason to stop following the pod.
    if (!(error instanceof BlockedError) || !pod) throw error;
    const { phase, message } = summarize(pod);
    return {
      pod,
      summary: { phase, message: `${message}; ${error.message}` },
      requeueAt: now() + retryDelayMs,
    };
  }
}
