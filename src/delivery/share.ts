import { awaitAll } from "../controller/await-all.ts";
import { explainRefusal } from "../controller/children.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus, ignoring } from "../kube/errors.ts";
import type { ConfigMap, KubeObject, Metadata } from "../kube/objects.ts";
import { configMaps, type Resource } from "../kube/resources.ts";
import { type AgentPart, agentConfigMapName, agentParts } from "./names.ts";

/**
 * Keeps the agent's ConfigMaps in a namespace for as long as a MiniCluster or a workspace needs them. Each is one of the
 * owners of an empty ConfigMap, which owns the three large ones. So Kubernetes removes them after the last,
 * with no operator, and a new MiniCluster costs one small write.
 */

type Reference = NonNullable<Metadata["ownerReferences"]>[number];

const labels = { "app.kubernetes.io/managed-by": "muster", "app.kubernetes.io/component": "agent" };
/** On the ConfigMap that owns the others, this says that all of them have been created. */
const uploadedAnnotation = "muster/uploaded";
const metadataOnly = { metadataOnly: true };
/** Above this many owners, those that have finished are taken off the list. */
const mostOwners = 50;

/** The uploads that are under way, by the UID of the ConfigMap that will own them. A sweep starts many MiniClusters at once. */
const uploads = new Map<string | undefined, Promise<unknown>>();

function referenceTo({ apiVersion, kind }: Resource, { metadata }: KubeObject): Reference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" };
}

/** Creates a ConfigMap. It resolves with nothing if one of that name exists. */
function create(client: Client, object: ConfigMap): Promise<ConfigMap | undefined> {
  return client.create(configMaps, object, undefined, metadataOnly).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw explainRefusal({ kind: configMaps, object }, error);
    return undefined;
  });
}

async function addOwner(client: Client, namespace: string | undefined, owner: Reference): Promise<ConfigMap> {
  const target = { namespace, name: agentConfigMapName() };
  const append = (): Promise<ConfigMap | undefined> =>
    client
      .patch(
        configMaps,
        target,
        [{ op: "add", path: "/metadata/ownerReferences/-", value: owner }],
        metadataOnly,
      )
      .catch(ignoring(404, 422));
  const metadata = { ...target, labels, ownerReferences: [owner] };
  // One that has been orphaned has no list of owners to add to.
  const holder =
    (await append()) ??
    (await create(client, { metadata, immutable: true })) ??
    (await append()) ??
    (await client.patch(configMaps, target, { metadata }, metadataOnly));
  if (holder.metadata.deletionTimestamp)
    throw new Error(`the ConfigMap ${target.name} is still being deleted`);
  return holder;
}

/** A part that exists may have outlived an earlier holder, and is then saved from the garbage collector. */
async function upload(client: Client, holder: ConfigMap): Promise<void> {
  const files = JSON.parse((await import("../../build/agent-files.txt")).default) as Record<
    AgentPart,
    Record<string, string>
  >;
  const ownerReferences = [referenceTo(configMaps, holder)];
  await awaitAll(
    agentParts.map(async (part) => {
      const metadata = {
        namespace: holder.metadata.namespace,
        name: agentConfigMapName(part),
        labels,
        ownerReferences,
      };
      const isCreated = await create(client, { metadata, immutable: true, binaryData: files[part] });
      if (!isCreated)
        await client.patch(configMaps, metadata, { metadata: { ownerReferences } }, metadataOnly);
    }),
  );
  const { uid } = holder.metadata;
  await client.patch(
    configMaps,
    holder.metadata,
    { metadata: { uid, annotations: { [uploadedAnnotation]: "true" } } },
    metadataOnly,
  );
}

/** The list of owners is written whole for each new one, so it is kept short. A conflict only leaves that to the next. */
async function dropFinishedOwners(
  client: Client,
  { metadata }: ConfigMap,
  hasFinished: (owner: Reference) => boolean,
): Promise<void> {
  const { ownerReferences: owners = [], resourceVersion } = metadata;
  const ownerReferences = owners.filter((owner) => !hasFinished(owner));
  if (owners.length - ownerReferences.length < mostOwners) return;
  await client
    .patch(configMaps, metadata, { metadata: { resourceVersion, ownerReferences } }, metadataOnly)
    .catch(ignoring(404, 409));
}

/** Makes sure of the agent's ConfigMaps for one more owner. Set `isMissing` if a pod has found that one is gone. */
export async function shareAgent(
  client: Client,
  namespace: string | undefined,
  owner: Reference,
  {
    isMissing,
    hasFinished = () => false,
  }: { isMissing?: boolean; hasFinished?: (owner: Reference) => boolean } = {},
): Promise<void> {
  const holder = await addOwner(client, namespace, owner);
  const { uid, annotations: marks } = holder.metadata;
  if (marks?.[uploadedAnnotation] && !isMissing) return dropFinishedOwners(client, holder, hasFinished);
  if (!uploads.has(uid))
    uploads.set(
      uid,
      upload(client, holder).finally(() => uploads.delete(uid)),
    );
  await uploads.get(uid);
}
