import { BlockedError } from "../../../controller/blocked.ts";
import type { Cache } from "../../../controller/cache.ts";
import { createChild, findChild, ownChild } from "../../../controller/children.ts";
import { containerProblem } from "../../../controller/pods.ts";
import type { Pass, Setup } from "../../../controller/reconciler.ts";
import { specToStart } from "../../../controller/spec.ts";
import type { EventPoll } from "../../../controller/warning-events.ts";
import { latestWarningEvent } from "../../../controller/warning-events.ts";
import type { Pod, Service } from "../../../kube/objects.ts";
import { ingresses, pods, services } from "../../../kube/resources.ts";
import { describeProblems } from "../../../schema/parse-spec.ts";
import { refuseProblems } from "../../jobs/outcome.ts";
import { mayStillArrive, readTemplates } from "../../lookup/templates.ts";
import { withAgents } from "../../template/api/agents.ts";
import { contextOf } from "../../template/api/render.ts";
import type { ServiceSpec, StoredService } from "../api/service.ts";
import { childrenOf, ingressOf } from "./children.ts";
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
  /** What the pod was created without. */
  skipped?: string[];
}

interface Context extends Setup, Pass<StoredService, ServiceSpec, State> {
  caches: Caches;
}

interface Observed {
  summary: PhaseAndReason;
  pod?: Pod;
  requeueAt?: number;
}

export const retryDelayMs = 5_000;

async function specWithAgents(
  { client, object, spec: parsed, state }: Context,
  isNew: boolean,
): Promise<ServiceSpec> {
  const own = specToStart(parsed);
  const templates = await readTemplates(client, object.metadata.namespace, own.decorators?.telemetry ?? []);
  const { spec, problems, skipped } = withAgents(own, templates, contextOf(object));
  // A Service whose pod runs already must not fail because a Template has gone since.
  if (!isNew) return problems.length > 0 ? own : spec;
  if (problems.length > 0 && mayStillArrive(object, problems))
    throw new BlockedError("CreateRefused", describeProblems(problems));
  refuseProblems(problems);
  state.skipped = skipped;
  return spec;
}

/** Creates the core Service whenever it is missing, and the pod if there has never been one. */
async function ensureChildren(context: Context, existing: Pod | undefined): Promise<Pod> {
  const { client, caches, object, options, state } = context;
  const hasAddress = ownChild(caches.addresses, object, object.metadata.name);
  if (existing && hasAddress) return existing;
  const spec = await specWithAgents(context, !existing);
  const { pod, address, problems } = childrenOf(object, spec);
  refuseProblems(problems);
  const port = spec.decorators?.ingressPort;
  if (port && options.ingress)
    await createChild(client, object, {
      kind: ingresses,
      object: ingressOf(address, port, options.ingress),
      isUnwatchable: true,
    });
  else if (port) state.skipped?.push("an Ingress, since the operator has no --ingress-domain");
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
