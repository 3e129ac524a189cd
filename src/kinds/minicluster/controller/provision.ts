import { awaitAll } from "../../../controller/await-all.ts";
import type { Cache } from "../../../controller/cache.ts";
import { BlockedError, createChild, ownChild } from "../../../controller/children.ts";
import { blockage } from "../../../controller/pods.ts";
import { ignoring } from "../../../kube/errors.ts";
import { type Job, type KubeObject, type Service } from "../../../kube/objects.ts";
import { secrets, services } from "../../../kube/resources.ts";
import { annotations, entrypointName, labels, servicesPodName } from "../api/names.ts";
import { certificateSecret } from "../runtimes/flux/certificate.ts";
import { prerequisites } from "./children/all.ts";
import { entrypointConfigMap } from "./children/entrypoint.ts";
import { indexedJob } from "./children/job.ts";
import { podLabels } from "./children/metadata.ts";
import { headlessService, servicesPod, sidecarServices } from "./children/services.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan.ts";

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
  return relabel(
    context,
    plan.name,
    cache,
    await createChild(
      context.client,
      plan.cluster,
      { kind: cache.kind, object },
      { metadataOnly: cache.metadataOnly },
    ),
  );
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
  const { borrowed } = context.state;
  if (borrowed.has(name) || ownChild(context.caches.services, plan.cluster, name)) return;
  try {
    await createWatched(context, plan, context.caches.services, service);
  } catch (error) {
    const holder = error instanceof BlockedError ? error.holder : undefined;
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
  await awaitAll([
    ...(hasScripts ? [] : [createWatched(context, plan, configMaps, entrypointConfigMap(plan))]),
    ...wanted.map((service) => ensureService(context, plan, service)),
  ]);
}

/** The Job comes last: from then on, the work needs nothing more from the operator. */
export async function createJob(context: Context, plan: Plan): Promise<Job> {
  await awaitAll([
    ensureSupport(context, plan),
    ...prerequisites(plan).map(({ kind, object }) =>
      createChild(context.client, plan.cluster, { kind, object }, { metadataOnly: true }),
    ),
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
    throw new BlockedError(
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
