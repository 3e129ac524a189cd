import { awaitAll } from "../../controller/await-all.ts";
import { BlockedError } from "../../controller/blocked.ts";
import { hasCondition, hasEnded } from "../../controller/pods.ts";
import { shareAgent } from "../../delivery/share.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ConfigMap, Job, Pod } from "../../kube/objects.ts";
import { configMaps, jobs, pods, secrets, services } from "../../kube/resources.ts";
import { holdPrefix } from "../../protocol/workspace/calls.ts";
import { objectNameOf, ownerOf, type WorkspaceRequest, workspaceLabel } from "../api/names.ts";
import { acceptedPodSpec, createOnce, createRecord, ensureClaim, requireOwn } from "./create.ts";
import { explainWait } from "./explain.ts";
import { newJob, newSecret, newService, podData, podSpecs, recordedPod, whyNoClaim } from "./objects.ts";
import { join, offerImage, requireSameSort } from "./shared.ts";

/** Brings a workspace's pod up. Each call takes one step, and is safe to repeat. */

export interface WorkspaceState {
  /** It is unset if the workspace does not exist, and could not be made. */
  record?: ConfigMap;
  /** These are set once the pod runs. */
  pod?: Pod;
  address?: string;
  /** Why the pod does not run, if that is more than an ordinary start. */
  trouble?: string;
}

type Place = Pick<WorkspaceRequest, "namespace" | "name">;

export function findRecord(client: Client, { namespace, name }: Place): Promise<ConfigMap | undefined> {
  return client.get(configMaps, { namespace, name: objectNameOf(name) });
}

async function startServer(
  client: Client,
  request: WorkspaceRequest,
  record: ConfigMap,
): Promise<Job | undefined> {
  // Anyone who may write ConfigMaps can change the record, so the operator takes only the user's number from it.
  const data = request.pod ? podData(request.pod, record) : {};
  const specs = podSpecs(record, recordedPod({ ...record, data: { ...record.data, ...data } }));
  const [spec] = await awaitAll([
    acceptedPodSpec(client, record.metadata, specs).catch((error: unknown) => {
      throw error instanceof BlockedError
        ? new BlockedError("CreateRefused", `its pod is ${error.message}`)
        : error;
    }),
    whyNoClaim(record) ? Promise.resolve() : ensureClaim(client, request, record),
    createOnce(client, secrets, newSecret(request.name, record)),
    shareAgent(client, record.metadata.namespace, ownerOf(configMaps, record)),
    Object.entries(data).some(([key, text]) => record.data?.[key] !== text)
      ? client.patch(configMaps, record.metadata, { data })
      : Promise.resolve(),
  ]);
  return createOnce(client, jobs, newJob(record, spec));
}

/** The record of a workspace that is to serve this request. Work that only reads from it changes no owner. */
async function ensureRecord(
  client: Client,
  request: WorkspaceRequest,
  found?: ConfigMap,
): Promise<ConfigMap> {
  if (request.isShared && request.pod) return join(client, request, found);
  const record = requireOwn(configMaps, found ?? (await createRecord(client, request)), request.name);
  return request.pod ? requireSameSort(record, request) : record;
}

/** Takes the next step for a pod that is not up. Resolves with what holds it back, if anything does. */
async function advance(
  client: Client,
  request: WorkspaceRequest,
  record: ConfigMap,
  all: Pod[],
): Promise<string | undefined> {
  const pod = all.find((each) => !hasEnded(each));
  if (pod) await offerImage(client, pod, request.spareImage);
  // The pod of a Job that was deleted may still be writing to the claim.
  const job =
    (await client.get(jobs, record.metadata)) ??
    (pod ? undefined : await startServer(client, request, record));
  // Kubernetes removes a Job whose pod has ended by itself, a moment later.
  const hasGone = all.some(({ status }) => status?.phase === "Succeeded") || job?.status?.succeeded;
  return hasGone ? undefined : explainWait(client, record, job, pod);
}

/** Makes the workspace if it is missing and `request` says how, and starts its pod if there is none. */
export async function wake(client: Client, request: WorkspaceRequest): Promise<WorkspaceState> {
  const { namespace, name } = request;
  const target = { namespace, name: objectNameOf(name) };
  const [found, known, all] = await Promise.all([
    findRecord(client, request),
    client.get(services, target),
    client.list(pods, { namespace, labelSelector: `${workspaceLabel}=${name}` }),
  ]);
  let record = found;
  try {
    if (!record && !request.pod) return {};
    record = await ensureRecord(client, request, found);
    // The Service and the pod that were found are those of a workspace that has been deleted since.
    if (record.metadata.uid !== found?.metadata.uid && request.isShared && (known ?? all[0]))
      return await wake(client, request);
    const service = known
      ? requireOwn(services, known, name)
      : await createOnce(client, services, newService(record));
    const pod = all.find((each) => !hasEnded(each));
    const isUp = found && pod && !pod.metadata.deletionTimestamp && hasCondition(pod, "Ready");
    if (isUp && service) return { record, pod, address: service.spec?.clusterIP };
    return { record, trouble: await advance(client, request, record, all) };
  } catch (error) {
    if (!(error instanceof BlockedError)) throw error;
    return { record, trouble: error.message };
  }
}

/** Has the workspace's pod stay until this job has ended there, or no longer. So a queued job needs no operator to start. */
export async function setHold(
  client: Client,
  { namespace, name }: Place,
  uid: string,
  isHeld: boolean,
): Promise<void> {
  const patch = { data: { [holdPrefix + uid]: isHeld ? "" : null } };
  await client
    .patch(configMaps, { namespace, name: objectNameOf(name) }, patch, { metadataOnly: true })
    .catch(ignoring(404));
}

export function describeTrouble(name: string, trouble: string): string {
  return `the workspace ${name} is not up: ${trouble}`;
}
