import type { Container, KubeObject, Metadata, PodSpec } from "../../kube/objects.ts";
import { type Resource, resource } from "../../kube/resources.ts";
import { InputError } from "../../terminal/errors.ts";
import type { Storage, Transfer } from "./spec.ts";

/** The names of a workspace's objects. Users' results are found by them, so they never change. */

/** Every object of a workspace has this label, with the workspace's name. */
export const workspaceLabel = "muster/workspace";

export const workspaceAnnotations = {
  /** On the workspace's ConfigMap, this says why it has no claim, if it has none. */
  noClaim: "muster/no-claim",
  /** On the workspace's ConfigMap, this says that it is the temporary workspace of a folder. */
  shared: "muster/shared",
  /** On a MiniCluster or a Scenario, this says that its results have been downloaded. */
  fetched: "muster/fetched",
} as const;

/** A file in the workspace's ConfigMap, whose name ends with a run's UID, says that the run's upload has arrived. */
export const uploadedPrefix = "uploaded.";

/** A file in the workspace's ConfigMap, whose name goes on with a run's UID and a dot, lists what a predecessor has left for that run. */
export const sourcesPrefix = "after.";

/** The kinds of work that can have a workspace. */
export const runResources = {
  MiniCluster: resource<KubeObject>("flux-framework.org/v1alpha2", "MiniCluster"),
  Scenario: resource<KubeObject>("frisbee.dev/v1alpha1", "Scenario"),
};

export function unfetchedError(name: string): InputError {
  return new InputError(
    `${name} holds the only copy of its results; first \`muster fetch ${name}\` takes them, or \`muster delete --force ${name}\` discards them`,
  );
}

/** For a job from a user's folder, whose files Slurm would have kept if it was cancelled. */
export function unfinishedError(name: string): InputError {
  return new InputError(
    `${name} has not ended, and holds the only copy of its files so far; \`muster suspend ${name}\` and then \`muster fetch ${name}\` take them, and \`muster delete --force ${name}\` deletes it`,
  );
}

export const workspacePort = 7411;
/** The key in the workspace's Secret. */
export const secretKey = "key";

/** The name of the workspace's ConfigMap, claim, Secret, Service and Job. */
export function objectNameOf(workspace: string): string {
  return `muster-ws-${workspace}`;
}

export type Owner = Pick<
  NonNullable<Metadata["ownerReferences"]>[number],
  "apiVersion" | "kind" | "name" | "uid"
>;

export function ownerOf({ apiVersion, kind }: Resource, { metadata }: KubeObject): Owner {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" };
}

/** A temporary workspace has the start of its owner's UID in its name, so that no later job of that name finds it. */
export function temporaryNameOf({ name, uid }: Owner): string {
  return [name.slice(0, 31).replaceAll(".", "-").replace(/-+$/, ""), uid.slice(0, 8)]
    .filter(Boolean)
    .join("-");
}

/** What the workspace's pod takes from a job, so that it can run wherever that job's image can. */
export interface ServerPod
  extends Pick<Container, "image" | "imagePullPolicy">,
    Pick<PodSpec, "imagePullSecrets" | "serviceAccountName" | "nodeSelector" | "tolerations"> {
  runAsUser?: number;
  fsGroup?: number;
}

/** A workspace, and how to make it if it is missing. */
export interface WorkspaceRequest {
  namespace: string;
  name: string;
  /** The MiniCluster or the Scenario that a temporary workspace goes with. */
  owner?: Owner;
  /** Whether other work from the same folder shares the temporary workspace, and owns it too. */
  isShared?: boolean;
  /** The image that a shared workspace's pod gets if it cannot pull another job's. */
  spareImage?: string;
  storage?: Storage;
  /** Without this the workspace must exist. Its pod is then like the last one. */
  pod?: ServerPod;
}

/** The workspace of work that has these fields: a lasting one, that of its folder, or a temporary one of its own. */
export function requestFor(
  owner: Owner,
  { workspace, transfer }: { workspace?: string; transfer?: Transfer },
  { namespace = "default", pod }: { namespace?: string; pod: ServerPod },
): WorkspaceRequest {
  const request = { namespace, storage: transfer?.storage, pod };
  if (workspace) return { ...request, name: workspace };
  if (!transfer?.folder) return { ...request, name: temporaryNameOf(owner), owner };
  return { ...request, name: `folder-${transfer.folder}`, owner, isShared: true, spareImage: pod.image };
}
