import type { KubeObject, Metadata } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";

/**
 * A finalizer for a child that must run only once. It stays until the owner's status has recorded the child,
 * so the child cannot run, be deleted and then be created again as if it had never existed.
 */
export const recordFinalizer = "muster/unrecorded";

/**
 * The owner references that make this object the controller of a child. They are `undefined` for an object
 * that is not stored yet, since it has no UID. An owner that is deleted in the foreground stays until the child has gone.
 */
export function ownerReferences(kind: Resource, { metadata }: KubeObject): Metadata["ownerReferences"] {
  const { name, uid } = metadata;
  if (!uid) return undefined;
  return [
    { apiVersion: kind.apiVersion, kind: kind.kind, name, uid, controller: true, blockOwnerDeletion: true },
  ];
}

export function controllerOf({
  metadata,
}: KubeObject): { apiVersion: string; kind: string; name: string; uid: string } | undefined {
  return metadata.ownerReferences?.find((reference) => reference.controller);
}

/** The key of an object's controller, for a cache's index. */
export function controllerKey(child: KubeObject): string {
  return `${child.metadata.namespace}/${controllerOf(child)?.name}`;
}

/**
 * Whether `owner` is the controller of `child`. It compares UIDs, since anyone can reuse a name or a label.
 */
export function isOwnedBy(child: KubeObject, owner: KubeObject): boolean {
  return owner.metadata.uid !== undefined && controllerOf(child)?.uid === owner.metadata.uid;
}

/** The annotation on each descendant of a Scenario, a Cluster or a Cascade that holds the name of the topmost owner. */
export const rootAnnotation = "muster/root";

/** The name under which Leases cover an object. The process that handles an object handles all of its descendants. */
export function rootName({ metadata }: KubeObject): string {
  return metadata.annotations?.[rootAnnotation] ?? metadata.name;
}

/** Names the owner of `existing`, which has the name that `parent` wants for a child, as in "the Scenario nightly". */
export function describeOwner(existing: KubeObject, parent: KubeObject): string {
  const { ownerReferences: owners, annotations } = existing.metadata;
  const owner = controllerOf(existing) ?? owners?.[0];
  const release = annotations?.["meta.helm.sh/release-name"];
  if (!owner) return release ? `the Helm release ${release}` : "something else";
  const isNamesake = owner.name === parent.metadata.name && owner.kind === parent.kind;
  const root = annotations?.[rootAnnotation] ?? owner.name;
  return `${isNamesake ? "an earlier" : "the"} ${owner.kind} ${owner.name}${root === owner.name ? "" : `, which is part of ${root}`}`;
}
