import { isFinal } from "../api/frisbee/lifecycle.ts";
import { finalizers } from "../api/frisbee/names.ts";
import { type StoredService, serviceSpec } from "../api/frisbee/service.ts";
import { describeProblem, type Problem, problemsOf } from "../api/rules.ts";
import type { Pod, Service } from "../kube/objects.ts";
import type { Cache } from "../runtime/cache.ts";
import {
  createChild,
  findChild,
  Obstacle,
  ownChild,
  releaseChild,
  removeFinalizer,
} from "../runtime/children.ts";
import { complaintAbout, type Inquiry } from "../runtime/complaints.ts";
import type { Environment } from "../runtime/controller.ts";
import { recordEvent } from "../runtime/events.ts";
import { blockage } from "../runtime/pods.ts";
import { writeStatus } from "../runtime/status.ts";
import { childrenOf } from "./children.ts";
import { type Standing, standingOf, statusOf } from "./status.ts";

export interface Context extends Environment {
  caches: { services: Cache<StoredService>; pods: Cache<Pod>; addresses: Cache<Service> };
  memo: { inquiry?: Inquiry };
}

interface Finding {
  standing: Standing;
  pod?: Pod;
  delayMs?: number;
}

const retryMs = 5_000;

function invalid(problems: Problem[]): Obstacle {
  return new Obstacle("InvalidSpec", problems.slice(0, 5).map(describeProblem).join("; "));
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

async function follow(context: Context, pod: Pod): Promise<Finding> {
  const standing = standingOf(pod);
  const isSlow = standing.phase === "Pending" && pod.spec?.nodeName && !blockage(pod);
  const complaint = await complaintAbout(context, context.memo, isSlow ? pod : undefined);
  const nextAt = context.memo.inquiry?.nextAt;
  return {
    pod,
    standing: { ...standing, message: complaint ?? standing.message },
    delayMs: nextAt && nextAt - context.now(),
  };
}

async function observe(context: Context, service: StoredService): Promise<Finding> {
  const { client, caches } = context;
  const { name } = service.metadata;
  // Frisbee's controller records the time of its pod, and not the UID.
  const hadPod = service.status?.lastScheduleTime;
  const pod = hadPod
    ? await findChild(client, caches.pods, service, name)
    : ownChild(caches.pods, service, name);
  if (hadPod && !pod)
    return { standing: { phase: "Failed", message: "the pod was deleted, and its outcome is unknown" } };
  try {
    return await follow(context, await provide(context, service, pod));
  } catch (error) {
    if (!(error instanceof Obstacle)) throw error;
    const { message, reason } = error;
    if (pod) {
      const { phase, message: state } = standingOf(pod);
      return { pod, standing: { phase, message: `${state}; ${message}` }, delayMs: retryMs };
    }
    if (reason === "InvalidSpec") return { standing: { phase: "Failed", reason: "Failed", message } };
    return { standing: { phase: "Pending", message }, delayMs: retryMs };
  }
}

async function advance(context: Context, service: StoredService): Promise<number | undefined> {
  const { client, caches, now } = context;
  const { standing, pod, delayMs } = await observe(context, service);
  const status = statusOf(service, standing, pod, now());
  if (
    (await writeStatus(client, caches.services, service, status)) &&
    status.phase !== service.status?.phase
  ) {
    const type = standing.phase === "Failed" ? "Warning" : "Normal";
    await recordEvent(context, caches.services.kind, service, {
      type,
      reason: standing.phase,
      message: standing.message,
    });
  }
  return isFinal(standing.phase) ? undefined : delayMs;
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
