import type { Cache } from "../../../controller/cache.ts";
import {
  BlockedError,
  createChild,
  findChild,
  ownChild,
  releaseChild,
  removeFinalizer,
} from "../../../controller/children.ts";
import type { Environment } from "../../../controller/controller.ts";
import { recordEvent } from "../../../controller/events.ts";
import { blockage } from "../../../controller/pods.ts";
import { writeStatus } from "../../../controller/status.ts";
import { type EventPoll, latestWarningEvent } from "../../../controller/warning-events.ts";
import { isFinal } from "../../../frisbee/lifecycle.ts";
import { finalizers } from "../../../frisbee/names.ts";
import type { Pod, Service } from "../../../kube/objects.ts";
import { describeProblem, type Problem, problemsOf } from "../../../schema/rules.ts";
import { type StoredService, serviceSpec } from "../api/service.ts";
import { childrenOf } from "./children.ts";
import { type PhaseAndReason, statusOf, summarize } from "./status.ts";

export interface Context extends Environment {
  caches: { services: Cache<StoredService>; pods: Cache<Pod>; addresses: Cache<Service> };
  state: { eventPoll?: EventPoll };
}

interface Observed {
  summary: PhaseAndReason;
  pod?: Pod;
  delayMs?: number;
}

const retryMs = 5_000;

function invalid(problems: Problem[]): BlockedError {
  return new BlockedError("InvalidSpec", problems.slice(0, 5).map(describeProblem).join("; "));
}

/** Makes the core Service whenever it is missing, and the pod if there has never been one. */
async function provide(
  { client, caches }: Context,
  service: StoredService,
  existing: Pod | undefined,
): Promise<Pod> {
  const hasAddress = ownChild(caches.addresses, service, service.metadata.name);
  if (existing && hasAddress) return existing;
  const parsed = serviceSpec.safeParse(service.spec);
  if (!parsed.success) throw invalid(problemsOf(parsed.error, ["spec"]));
  const { pod, address, problems } = childrenOf(service, parsed.data);
  if (problems.length > 0) throw invalid(problems);
  if (!hasAddress)
    caches.addresses.remember(
      await createChild(client, service, { kind: caches.addresses.kind, object: address }),
    );
  return (
    existing ??
    caches.pods.remember(await createChild(client, service, { kind: caches.pods.kind, object: pod }))
  );
}

async function follow(context: Context, pod: Pod): Promise<Observed> {
  const summary = summarize(pod);
  const isSlow = summary.phase === "Pending" && pod.spec?.nodeName && !blockage(pod);
  const warningEvent = await latestWarningEvent(context, context.state, isSlow ? pod : undefined);
  const nextAt = context.state.eventPoll?.nextAt;
  return {
    pod,
    summary: { ...summary, message: warningEvent ?? summary.message },
    delayMs: nextAt && nextAt - context.now(),
  };
}

async function observe(context: Context, service: StoredService): Promise<Observed> {
  const { client, caches } = context;
  const { name } = service.metadata;
  // Frisbee's controller records the time of its pod, and not the UID.
  const hadPod = service.status?.lastScheduleTime;
  const pod = hadPod
    ? await findChild(client, caches.pods, service, name)
    : ownChild(caches.pods, service, name);
  if (hadPod && !pod)
    return { summary: { phase: "Failed", message: "the pod was deleted, and its outcome is unknown" } };
  try {
    return await follow(context, await provide(context, service, pod));
  } catch (error) {
    if (!(error instanceof BlockedError)) throw error;
    const { message, reason } = error;
    if (pod) {
      const { phase, message: state } = summarize(pod);
      return { pod, summary: { phase, message: `${state}; ${message}` }, delayMs: retryMs };
    }
    if (reason === "InvalidSpec") return { summary: { phase: "Failed", reason: "Failed", message } };
    return { summary: { phase: "Pending", message }, delayMs: retryMs };
  }
}

async function advance(context: Context, service: StoredService): Promise<number | undefined> {
  const { client, caches, now } = context;
  const { summary, pod, delayMs } = await observe(context, service);
  const status = statusOf(service, summary, pod, now());
  if (
    (await writeStatus(client, caches.services, service, status)) &&
    status.phase !== service.status?.phase
  ) {
    const type = summary.phase === "Failed" ? "Warning" : "Normal";
    await recordEvent(context, caches.services.kind, service, {
      type,
      reason: summary.phase,
      message: summary.message,
    });
  }
  return isFinal(summary.phase) ? undefined : delayMs;
}

/** One pass over one Service. Resolves with the delay after which it needs another, if any. */
export async function reconcile(context: Context, key: string): Promise<number | undefined> {
  const { client, caches } = context;
  const service = caches.services.get(key);
  let delayMs: number | undefined;
  if (service?.metadata.deletionTimestamp)
    await removeFinalizer(client, caches.services, service, finalizers.service);
  else if (service && !isFinal(service.status?.phase)) delayMs = await advance(context, service);
  const latest = caches.services.get(key);
  await releaseChild(client, caches.pods, caches.pods.get(key), latest?.status?.podUID ? undefined : latest);
  const spent = latest?.status?.phase === "Success" && ownChild(caches.pods, latest, latest.metadata.name);
  if (spent && !spent.metadata.deletionTimestamp) await client.delete(caches.pods.kind, spent);
  return delayMs;
}
