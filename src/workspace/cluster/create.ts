import { BlockedError } from "../../controller/blocked.ts";
import { explainRefusal } from "../../controller/children.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus, ignoring } from "../../kube/errors.ts";
import type { ConfigMap, KubeObject, Pod, PodSpec } from "../../kube/objects.ts";
import { claims, configMaps, pods, type Resource } from "../../kube/resources.ts";
import { type WorkspaceRequest, workspaceLabel } from "../api/names.ts";
import { defaultClaimSize, noClass } from "../api/spec.ts";
import { newClaim, newRecord } from "./objects.ts";

/** Makes a workspace's objects in the form that the namespace takes. The CLI and the operator may both be at it. */

const dryRun = { dryRun: "All" };
const smallerSizes = ["5Gi", "2Gi", "1Gi", "256Mi"];

/** Throws unless an object that has the name of one of a workspace's is that workspace's. */
export function requireOwn<T extends KubeObject>({ kind }: Resource, object: T, name: string): T {
  const { labels, deletionTimestamp } = object.metadata;
  if (labels?.[workspaceLabel] === name && !deletionTimestamp) return object;
  const state = deletionTimestamp ? "is still being deleted" : "belongs to something else";
  throw new BlockedError("NameConflict", `the ${kind} ${object.metadata.name} ${state}`);
}

/** Creates an object, unless one of its name exists. It throws a `BlockedError` if the cluster refuses it. */
export function createOnce<T extends KubeObject>(
  client: Client,
  kind: Resource<T>,
  object: T,
): Promise<T | undefined> {
  return client.create(kind, object).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw explainRefusal({ kind, object }, error);
    return undefined;
  });
}

function isOverQuota({ message }: Error): boolean {
  return message.includes("exceeded quota");
}

/**
 * The first of these objects that the cluster would take, as it would store it. It rejects with the most telling refusal.
 * Quotas are checked last, so an object that exceeds one has passed every policy. From then on it is only worth trying
 * objects that differ from the one before in their size alone: another might be taken just because room has come free.
 */
async function firstAccepted<T extends KubeObject>(
  client: Client,
  kind: Resource<T>,
  objects: T[],
  differInSizeAlone: (object: T, before: T) => boolean = () => true,
): Promise<[given: T, stored: T]> {
  const refusals: Error[] = [];
  for (const [index, object] of objects.entries()) {
    if (refusals.some(isOverQuota) && !differInSizeAlone(object, objects[index - 1]!)) break;
    try {
      return [object, (await client.create(kind, object, dryRun).catch(ignoring(409))) ?? object];
    } catch (error) {
      if (!hasStatus(error, 400, 403, 422)) throw error;
      refusals.push(error);
    }
  }
  const { message } = refusals.findLast(isOverQuota) ?? refusals[0]!;
  throw new BlockedError("CreateRefused", message.replace(/^\w+ "[^"]*" is /, "").slice(0, 1000));
}

export async function acceptedPodSpec(
  client: Client,
  { namespace, name }: KubeObject["metadata"],
  specs: PodSpec[],
): Promise<PodSpec> {
  const candidates = specs.map((spec) => ({ metadata: { namespace, name }, spec }));
  const haveSameUser = (a: Pod, b: Pod): boolean =>
    a.spec?.securityContext?.runAsUser === b.spec?.securityContext?.runAsUser;
  return (await firstAccepted(client, pods, candidates, haveSameUser))[0].spec!;
}

async function acceptedClaim(
  client: Client,
  request: WorkspaceRequest,
  record?: ConfigMap,
): Promise<[KubeObject, KubeObject]> {
  const sizes = request.storage?.size ? [request.storage.size] : [defaultClaimSize, ...smallerSizes];
  return firstAccepted(
    client,
    claims,
    sizes.map((size) => newClaim(request, size, record)),
  );
}

/** The API server fills in the default class, which a user with the role `edit` has no other way to learn. */
async function findWhyNoClaim(client: Client, request: WorkspaceRequest): Promise<string | undefined> {
  if (request.storage?.className === noClass) return "none was asked for";
  if (await client.get(claims, newClaim(request, 0).metadata)) return undefined;
  try {
    const [, stored] = await acceptedClaim(client, request);
    return (stored as { spec?: { storageClassName?: string } }).spec?.storageClassName
      ? undefined
      : "the cluster has no default StorageClass";
  } catch (error) {
    if (!(error instanceof BlockedError)) throw error;
    // Whoever names a workspace, or its storage, counts on a claim.
    if (!request.owner || request.storage?.className)
      throw new BlockedError("CreateRefused", `its claim is ${error.message}`);
    return `the cluster refused one (${error.message})`;
  }
}

export async function createRecord(client: Client, request: WorkspaceRequest): Promise<ConfigMap> {
  const record = newRecord(request, await findWhyNoClaim(client, request));
  return (
    (await createOnce(client, configMaps, record)) ??
    (await client.get(configMaps, record.metadata)) ??
    createRecord(client, request)
  );
}

export async function ensureClaim(
  client: Client,
  request: WorkspaceRequest,
  record: ConfigMap,
): Promise<void> {
  const found = await client.get(claims, record.metadata);
  if (found) return void requireOwn(claims, found, request.name);
  const [claim] = await acceptedClaim(client, request, record).catch((error: unknown) => {
    throw error instanceof BlockedError
      ? new BlockedError("CreateRefused", `its claim is ${error.message}`)
      : error;
  });
  await createOnce(client, claims, claim as never);
}
