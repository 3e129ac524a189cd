import { awaitAll } from "../../../controller/await-all.ts";
import { BlockedError } from "../../../controller/blocked.ts";
import type { Cache } from "../../../controller/cache.ts";
import { createChild, findChild, ownChild } from "../../../controller/children.ts";
import { containerProblem } from "../../../controller/pods.ts";
import { ignoring } from "../../../kube/errors.ts";
import { type Job, type KubeObject, type Service } from "../../../kube/objects.ts";
import { secrets, services } from "../../../kube/resources.ts";
import { annotations, entrypointName, labels, servicesPodName } from "../api/names.ts";
import { scriptsOf } from "../pod/scripts.ts";
import { prerequisites } from "./children/all.ts";
import { entrypointConfigMap } from "./children/entrypoint.ts";
import { indexedJob } from "./children/job.ts";
import { podLabels } from "./children/metadata.ts";
import { headlessService, servicesPod, sidecarServices } from "./children/services.ts";
import type { Context, ControllerContext } from "./context.ts";
import type { Plan } from "./plan.ts";
import type { WarningEvent } from "./status/progress.ts";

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
    const holder = error instanceof BlockedError ? error.conflict?.holder : undefined;
    if (!holder || holder.metadata.deletionTimestamp) throw error;
    const fault =
      name === plan.subdomain ? unfitness(holder, plan) : "is not this sidecar's, which therefore has none";
    borrowed.set(name, fault && `the existing ${services.kind} ${name} ${fault}`);
    context.borrowers.set(plan.cluster.metadata.uid, {
      metadata: plan.cluster.metadata,
      state: context.state,
    });
  }
}

/** Creates the headless Service, and those of the sidecars, where they are missing. */
export async function ensureServices(context: Context, plan: Plan): Promise<void> {
  const ofSidecars = sidecarServices(plan).filter(({ metadata }) => metadata.name !== plan.subdomain);
  await awaitAll(
    [headlessService(plan), ...ofSidecars].map((service) => ensureService(context, plan, service)),
  );
}

/** Whether a Job or a ConfigMap was made for the scripts that this version of Muster has. */
function hasCurrentScripts({ runtime }: Plan, { metadata }: KubeObject): boolean {
  return metadata.annotations?.[annotations.scripts] === scriptsOf(runtime).digest;
}

/** Creates the entrypoint ConfigMap before the Job. One that another version left behind is rewritten, as no pod uses it. */
async function createScripts(context: Context, plan: Plan): Promise<void> {
  const { configMaps } = context.caches;
  const found =
    ownChild(configMaps, plan.cluster, entrypointName(plan.name)) ??
    (await createWatched(context, plan, configMaps, entrypointConfigMap(plan)));
  if (hasCurrentScripts(plan, found)) return;
  const { metadata, data } = entrypointConfigMap(plan);
  const patch = [
    { op: "test", path: "/metadata/uid", value: found.metadata.uid },
    {
      op: "add",
      path: "/metadata/annotations",
      value: { ...found.metadata.annotations, ...metadata.annotations },
    },
    { op: "add", path: "/data", value: data },
  ];
  configMaps.remember(await context.client.patch(configMaps.kind, found.metadata, patch));
}

/**
 * Creates the entrypoint ConfigMap again if it was deleted, and resolves with a warning if it cannot. The kubelet would
 * swap new files in under the running pods, so they must be the very scripts that those pods started with.
 */
export async function restoreScripts(context: Context, plan: Plan, job: Job): Promise<string | undefined> {
  const { configMaps } = context.caches;
  const name = entrypointName(plan.name);
  if (ownChild(configMaps, plan.cluster, name)) return undefined;
  if (hasCurrentScripts(plan, job))
    return void (await createWatched(context, plan, configMaps, entrypointConfigMap(plan)));
  const unlabelled = await findChild(context.client, configMaps, plan.cluster, name);
  if (unlabelled) return void (await relabel(context, plan.name, configMaps, unlabelled));
  return `the ConfigMap ${name} was deleted, and only the version of Muster that started this cluster can restore it; running pods go on, but no new pod can start until the MiniCluster is created again`;
}

/** Creates the children. The Job comes last, because from then on the work needs nothing more from the operator. */
export async function createJob(context: Context, plan: Plan): Promise<Job> {
  await awaitAll([
    createScripts(context, plan),
    ensureServices(context, plan),
    ...prerequisites(plan).map((child) =>
      createChild(context.client, plan.cluster, child, { metadataOnly: true }),
    ),
  ]);
  return createWatched(context, plan, context.caches.jobs, indexedJob(plan));
}

/** Creates a Secret of the runtime's again, if the kubelet's Event says that a pod cannot mount it. */
export async function restoreSecrets({ client }: Context, plan: Plan, event: WarningEvent): Promise<void> {
  for (const { kind, object } of prerequisites(plan)) {
    if (kind === secrets && event.message.includes(`"${object.metadata.name}" not found`))
      await client.create(kind, object).catch(ignoring(409));
  }
}

export async function removeServicesPod(
  { client, caches }: ControllerContext,
  cluster: KubeObject,
): Promise<void> {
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
  else if (pod) return containerProblem(pod)?.detail;
  else {
    const wanted = servicesPod(plan);
    if (wanted) await createWatched(context, plan, context.caches.pods, wanted);
  }
  return undefined;
}
