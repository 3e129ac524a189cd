import { annotations, entrypointName, labels, servicesPodName } from "../api/minicluster/names.ts";
import { ApiError, hasStatus, ignoring } from "../kube/errors.ts";
import { type Job, type KubeObject, keyOf, type Service } from "../kube/objects.ts";
import { type Resource, secrets, services } from "../kube/resources.ts";
import type { Cache } from "../runtime/cache.ts";
import { isOwnedBy } from "../runtime/ownership.ts";
import { together } from "../runtime/together.ts";
import { prerequisites } from "./children/all.ts";
import { certificateSecret } from "./children/certificate.ts";
import { entrypointConfigMap } from "./children/entrypoint.ts";
import { indexedJob } from "./children/job.ts";
import { podLabels } from "./children/metadata.ts";
import { headlessService, servicesPod, sidecarServices } from "./children/services.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan.ts";
import { blockage } from "./status/ranks.ts";

/** A child cannot be made, for a reason that belongs in status. */
export class Obstacle extends Error {
  constructor(
    readonly reason: "NameConflict" | "CreateRefused" | "InvalidSpec",
    message: string,
    readonly holder?: KubeObject,
  ) {
    super(message);
  }
}

function refusal(kind: Resource, { metadata }: KubeObject, error: unknown): unknown {
  if (!(error instanceof ApiError)) return error;
  if (error.status === 422 || error.status === 413)
    return new Obstacle("InvalidSpec", error.message.slice(0, 2000));
  if (error.status >= 500 && !/webhook/.test(error.message)) return error;
  const isUnserved = error.status === 404 && kind.kind === "PodGroup";
  const cause = isUnserved
    ? `the cluster does not serve ${kind.apiVersion}; install that scheduler`
    : error.message;
  return new Obstacle(
    "CreateRefused",
    `the ${kind.kind} ${metadata.name} was refused: ${cause.slice(0, 2000)}`,
  );
}

/** Creates a child, or finds that an earlier pass did. */
async function create<T extends KubeObject>(
  { client }: Context,
  plan: Plan,
  kind: Resource<T>,
  object: T,
): Promise<T> {
  try {
    return await client.create(kind, object);
  } catch (error) {
    if (!hasStatus(error, 409)) throw refusal(kind, object, error);
    if (kind.kind === secrets.kind) return object;
    const holder = await client.get(kind, object.metadata);
    if (!holder) throw error;
    if (isOwnedBy(holder, plan.cluster)) return holder;
    const state = holder.metadata.deletionTimestamp ? "is still being deleted" : "belongs to something else";
    throw new Obstacle("NameConflict", `the ${kind.kind} ${holder.metadata.name} ${state}`, holder);
  }
}

export function ownChild<T extends KubeObject>(
  cache: Cache<T>,
  owner: KubeObject,
  name: string,
): T | undefined {
  const child = cache.get(keyOf({ metadata: { ...owner.metadata, name } }));
  return child && isOwnedBy(child, owner) ? child : undefined;
}

/** Puts back the label by which a child is watched. */
export async function relabel<T extends KubeObject>(
  { client }: Context,
  name: string,
  cache: Cache<T>,
  child: T,
): Promise<T> {
  if (child.metadata.labels?.[labels.cluster] === name) return cache.remember(child);
  const metadata = { uid: child.metadata.uid, labels: { [labels.cluster]: name } };
  return cache.remember(await client.patch(cache.kind, child.metadata, { metadata }));
}

async function createWatched<T extends KubeObject>(
  context: Context,
  plan: Plan,
  cache: Cache<T>,
  object: T,
): Promise<T> {
  return relabel(context, plan.name, cache, await create(context, plan, cache.kind, object));
}

/** Why another's Service of the right name will not give these pods their DNS names. */
function unfitness({ spec }: Service, plan: Plan): string | undefined {
  const own: Record<string, string> = {
    ...plan.spec.pod?.labels,
    ...podLabels(plan),
    [labels.jobName]: plan.name,
    [labels.autoscaler]: plan.name,
    [annotations.completionIndex]: "0",
  };
  if (spec?.clusterIP !== "None") return "is not headless";
  if (!spec.selector || Object.entries(spec.selector).some(([key, value]) => own[key] !== value))
    return "does not select these pods";
  return spec.publishNotReadyAddresses ? undefined : "lacks publishNotReadyAddresses";
}

/** A Service that another owns is left as it is, and used if it will do. */
async function ensureService(context: Context, plan: Plan, service: Service): Promise<void> {
  const { name } = service.metadata;
  const { borrowed } = context.memo;
  if (borrowed.has(name) || ownChild(context.caches.services, plan.cluster, name)) return;
  try {
    await createWatched(context, plan, context.caches.services, service);
  } catch (error) {
    const holder = error instanceof Obstacle ? error.holder : undefined;
    if (!holder || holder.metadata.deletionTimestamp) throw error;
    const fault =
      name === plan.subdomain ? unfitness(holder, plan) : "is not this sidecar's, which therefore has none";
    borrowed.set(name, fault && `the existing ${services.kind} ${name} ${fault}`);
  }
}

/** Creates the ConfigMap and Services where they are missing. */
export async function ensureSupport(context: Context, plan: Plan): Promise<void> {
  const { configMaps } = context.caches;
  const hasScripts = ownChild(configMaps, plan.cluster, entrypointName(plan.name));
  const wanted = [
    headlessService(plan),
    ...sidecarServices(plan).filter(({ metadata }) => metadata.name !== plan.subdomain),
  ];
  await together([
    ...(hasScripts ? [] : [createWatched(context, plan, configMaps, entrypointConfigMap(plan))]),
    ...wanted.map((service) => ensureService(context, plan, service)),
  ]);
}

/** The Job comes last: from then on, the work needs nothing more from the operator. */
export async function createJob(context: Context, plan: Plan): Promise<Job> {
  await together([
    ensureSupport(context, plan),
    ...prerequisites(plan).map(({ kind, object }) => create(context, plan, kind, object)),
  ]);
  return createWatched(context, plan, context.caches.jobs, indexedJob(plan));
}

export async function restoreCertificate({ client }: Context, plan: Plan): Promise<void> {
  await client.create(secrets, certificateSecret(plan)).catch(ignoring(409));
}

export async function removeServicesPod({ client, caches }: Context, cluster: KubeObject): Promise<void> {
  const pod = ownChild(caches.pods, cluster, servicesPodName(cluster.metadata.name));
  if (pod && !pod.metadata.deletionTimestamp) await client.delete(caches.pods.kind, pod);
}

/** The services pod is outside the Job's quota, so it exists only while the Job may run. Resolves with any trouble. */
export async function ensureServicesPod(context: Context, plan: Plan, job: Job): Promise<string | undefined> {
  const pod = ownChild(context.caches.pods, plan.cluster, servicesPodName(plan.name));
  // A node that rejects the pod would otherwise be sent a new one without pause.
  if (
    pod?.status?.phase === "Failed" &&
    context.now() - Date.parse(pod.metadata.creationTimestamp ?? "") < 30_000
  ) {
    throw new Obstacle(
      "CreateRefused",
      `the services pod failed: ${pod.status.message ?? "its containers were stopped"}`,
    );
  }
  if (job.spec?.suspend || pod?.status?.phase === "Failed") await removeServicesPod(context, plan.cluster);
  else if (pod) return blockage(pod)?.detail;
  else {
    const wanted = servicesPod(plan);
    if (wanted) await createWatched(context, plan, context.caches.pods, wanted);
  }
  return undefined;
}
