import { BlockedError } from "../../controller/blocked.ts";
import { containerProblem } from "../../controller/pods.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ConfigMap, KubeObject, Pod } from "../../kube/objects.ts";
import { claims, configMaps, jobs, pods, type Resource, services } from "../../kube/resources.ts";
import {
  type Owner,
  objectNameOf,
  runResources,
  type WorkspaceRequest,
  workspaceLabel,
} from "../api/names.ts";
import { createRecord, requireOwn } from "./create.ts";
import { isShared } from "./objects.ts";

/** The temporary workspace of a folder. Each run is one of its record's owners, so Kubernetes removes it after the last. */

/** Owners are appended, and the latest is the most likely to exist. */
async function hasLiveOwner(client: Client, { metadata }: ConfigMap): Promise<boolean> {
  for (const { kind, name, uid } of metadata.ownerReferences!.toReversed()) {
    const resource = (runResources as Record<string, Resource | undefined>)[kind];
    if (!resource) return true;
    const found = await client
      .get(resource, { namespace: metadata.namespace, name }, { metadataOnly: true })
      .catch((error: unknown) => (ignoring(403)(error), { metadata: { uid } }) as KubeObject);
    if (found?.metadata.uid === uid && !found.metadata.deletionTimestamp) return true;
  }
  return false;
}

/** Resolves with nothing if the record has gone or changed meanwhile. */
function addOwner(client: Client, { metadata }: ConfigMap, owner: Owner): Promise<ConfigMap | undefined> {
  const { uid, resourceVersion, ownerReferences } = metadata;
  // A record that has been orphaned has no list of owners to add to.
  const patch = ownerReferences?.length
    ? [
        { op: "test", path: "/metadata/uid", value: uid },
        { op: "add", path: "/metadata/ownerReferences/-", value: owner },
      ]
    : { metadata: { resourceVersion, ownerReferences: [owner] } };
  return client.patch(configMaps, metadata, patch).catch(ignoring(404, 409, 422));
}

/** Whether any object of an earlier workspace of this name is left. Its pod would take files, and then go. */
async function hasRemains(client: Client, { namespace, name }: WorkspaceRequest): Promise<boolean> {
  const target = { namespace, name: objectNameOf(name) };
  const found = await Promise.all([
    ...[claims, services, jobs].map((kind: Resource) => client.get(kind, target, { metadataOnly: true })),
    client.list(pods, { namespace, labelSelector: `${workspaceLabel}=${name}`, metadataOnly: true }),
  ]);
  return found.flat().some(Boolean);
}

/** Throws if a folder and a lasting workspace have come by the same name. */
export function requireSameSort(record: ConfigMap, request: WorkspaceRequest): ConfigMap {
  if (isShared(record) === !!request.isShared) return record;
  throw new BlockedError(
    "NameConflict",
    `its name is taken by ${isShared(record) ? "the temporary workspace of a folder" : "another workspace"}`,
  );
}

/** Makes the request's owner one of the workspace's, and makes the record if it is missing. It starts no pod. */
export async function join(client: Client, request: WorkspaceRequest, known?: ConfigMap): Promise<ConfigMap> {
  const { namespace, name, owner } = request;
  const read = (): Promise<ConfigMap | undefined> =>
    client.get(configMaps, { namespace, name: objectNameOf(name) });
  const found =
    known ?? ((await hasRemains(client, request)) ? await read() : await createRecord(client, request));
  if (!found) throw new BlockedError("NameConflict", "the one that earlier jobs used is still being deleted");
  const record = requireSameSort(requireOwn(configMaps, found, name), request);
  const { ownerReferences: owners = [], resourceVersion } = record.metadata;
  if (owners.some(({ uid }) => uid === owner!.uid)) return record;
  if (owners.length === 0 || (await hasLiveOwner(client, record))) {
    const joined = await addOwner(client, record, owner!);
    if (joined) return joined;
    // The garbage collector may already have decided to delete a record whose owners have gone, and a new owner would not stop it.
  } else if ((await read())?.metadata.resourceVersion === resourceVersion)
    await client.delete(configMaps, record);
  return join(client, request, await read());
}

/** One job's mistyped image must not hold up the folder's other jobs, so a pod that cannot pull its image gets the caller's. */
export async function offerImage(client: Client, pod: Pod, image: string | undefined): Promise<void> {
  const [container] = pod.spec?.containers ?? [];
  // After the image has been changed, the status goes on for a while with the failure of the one before.
  const { message = "" } = pod.status?.containerStatuses?.[0]?.state?.waiting ?? {};
  const hasFailed =
    containerProblem(pod)?.state === "ImagePullFailed" && message.includes(`"${container?.image}"`);
  if (!hasFailed || !image || image === container?.image) return;
  await client
    .patch(pods, pod.metadata, [{ op: "replace", path: "/spec/containers/0/image", value: image }])
    .catch(ignoring(403, 404, 422));
}
