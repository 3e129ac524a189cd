import { randomBytes } from "node:crypto";
import { agentConfigMapName, agentParts } from "../../delivery/names.ts";
import {
  type ConfigMap,
  type Container,
  doNotDisrupt,
  type Job,
  type Metadata,
  type PodSpec,
  type Secret,
  type Service,
  type Unstructured,
} from "../../kube/objects.ts";
import { configMaps } from "../../kube/resources.ts";
import { agentFolder, agentProgram } from "../../protocol/entrypoint.ts";
import { fileNames, type ServerSettings } from "../../protocol/settings.ts";
import {
  objectNameOf,
  ownerOf,
  type ServerPod,
  secretKey,
  type WorkspaceRequest,
  workspaceAnnotations,
  workspaceLabel,
  workspacePort,
} from "../api/names.ts";

/**
 * The objects of a workspace. Its ConfigMap, the *record*, owns the others, except the claim of a lasting workspace, which
 * nothing owns. A Job runs the pod, so that Kubernetes replaces one that is lost, and removes one that has ended.
 */

export const containerName = "workspace";
const podFile = "pod.json";
const idleSeconds = 60;
const mounts = { files: "/workspace", state: "/workspace-state" };
/** The user that distributions keep for programs with no privileges. */
const usualUser = 65_532;

export function nameOf({ metadata }: ConfigMap): string {
  return metadata.labels?.[workspaceLabel] ?? "";
}

function isLasting({ metadata }: ConfigMap): boolean {
  return !metadata.ownerReferences?.length;
}

export function isShared({ metadata }: ConfigMap): boolean {
  return !!metadata.annotations?.[workspaceAnnotations.shared];
}

export function whyNoClaim({ metadata }: ConfigMap): string | undefined {
  return metadata.annotations?.[workspaceAnnotations.noClaim];
}

function metadataOf(namespace: string | undefined, name: string): Metadata {
  return { namespace, name: objectNameOf(name), labels: { [workspaceLabel]: name } };
}

function childMetadata(record: ConfigMap): Metadata {
  return {
    ...metadataOf(record.metadata.namespace, nameOf(record)),
    ownerReferences: [ownerOf(configMaps, record)],
  };
}

export function recordedPod({ data }: ConfigMap): ServerPod {
  return JSON.parse(data?.[podFile] ?? "{}") as ServerPod;
}

/** The record's data for a pod like this one. The files belong to the first pod's user, so later ones keep that. */
export function podData(pod: ServerPod, record?: ConfigMap): Record<string, string> {
  const first = record ? recordedPod(record) : pod;
  const runAsUser = Number(first.runAsUser) || usualUser;
  return { [podFile]: JSON.stringify({ ...pod, runAsUser, fsGroup: Number(first.fsGroup) || runAsUser }) };
}

export function newRecord(request: WorkspaceRequest, noClaim?: string): ConfigMap {
  const { namespace, name, owner, pod } = request;
  const settings: ServerSettings = {
    paths: { shared: mounts.state, report: "/dev/termination-log" },
    folder: mounts.files,
    port: workspacePort,
    isLasting: !owner,
    idleSeconds: noClaim ? undefined : idleSeconds,
  };
  return {
    metadata: {
      ...metadataOf(namespace, name),
      annotations: {
        ...(noClaim && { [workspaceAnnotations.noClaim]: noClaim }),
        ...(request.isShared && { [workspaceAnnotations.shared]: "true" }),
      },
      ownerReferences: owner && [owner],
    },
    data: { [fileNames.settings]: JSON.stringify(settings), ...podData(pod!) },
  };
}

export function newClaim(
  { namespace, name, storage }: WorkspaceRequest,
  size: string | number,
  record?: ConfigMap,
): Unstructured {
  return {
    metadata: record && !isLasting(record) ? childMetadata(record) : metadataOf(namespace, name),
    spec: {
      accessModes: ["ReadWriteOnce"],
      storageClassName: storage?.className || undefined,
      resources: { requests: { storage: size } },
    },
  };
}

/** The Secret with the key that the workspace and its jobs' pods share. Each call makes a new key. */
export function newSecret(name: string, record?: ConfigMap): Secret {
  const metadata = record ? childMetadata(record) : { name: objectNameOf(name) };
  return { metadata, immutable: true, stringData: { [secretKey]: randomBytes(32).toString("hex") } };
}

/** The port's name tells a mesh not to wait for HTTP. */
export function newService(record: ConfigMap): Service {
  return {
    metadata: childMetadata(record),
    spec: {
      selector: { [workspaceLabel]: nameOf(record) },
      ports: [{ name: "tcp-workspace", port: workspacePort }],
    },
  };
}

const requests = { cpu: "50m", memory: "64Mi" };
export const serverLimits = { cpu: "500m", memory: "256Mi" };

/**
 * The forms of the pod, from the most wanted. A quota may demand limits, a LimitRange may refuse any figures but its own,
 * and OpenShift chooses the user itself.
 */
export function podSpecs(record: ConfigMap, { runAsUser, fsGroup, ...pod }: ServerPod): PodSpec[] {
  const { name } = record.metadata;
  const sources = [
    ...[name, ...agentParts.map(agentConfigMapName)].map((each) => ({ configMap: { name: each } })),
    { secret: { name, items: [{ key: secretKey, path: fileNames.key }] } },
  ];
  const specOf = (ids: PodSpec["securityContext"], resources: Container["resources"]): PodSpec => ({
    restartPolicy: "OnFailure",
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 60,
    serviceAccountName: pod.serviceAccountName,
    imagePullSecrets: pod.imagePullSecrets,
    nodeSelector: pod.nodeSelector,
    tolerations: pod.tolerations,
    securityContext: {
      ...ids,
      runAsNonRoot: true,
      fsGroupChangePolicy: "OnRootMismatch",
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [
      {
        name: containerName,
        image: pod.image,
        imagePullPolicy: pod.imagePullPolicy,
        command: ["/bin/sh", agentProgram, "workspace"],
        workingDir: "/",
        resources,
        terminationMessagePolicy: "FallbackToLogsOnError",
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
        volumeMounts: [
          { name: "agent", mountPath: agentFolder, readOnly: true },
          { name: "files", mountPath: mounts.files },
          { name: "state", mountPath: mounts.state },
        ],
      },
    ],
    volumes: [
      { name: "agent", projected: { defaultMode: 0o555, sources } },
      {
        name: "files",
        ...(whyNoClaim(record) ? { emptyDir: {} } : { persistentVolumeClaim: { claimName: name } }),
      },
      { name: "state", emptyDir: { medium: "Memory" } },
    ],
  });
  return [{ runAsUser, fsGroup }, {}].flatMap((ids) =>
    smallResources.map((resources) => specOf(ids, resources)),
  );
}

/** What a pod that only serves files asks for, from the most wanted. */
export const smallResources: Container["resources"][] = [
  { requests },
  { requests, limits: serverLimits },
  {},
];

export function newJob(record: ConfigMap, spec: PodSpec): Job {
  const metadata = childMetadata(record);
  return {
    metadata,
    spec: {
      backoffLimit: 1_000_000,
      ttlSecondsAfterFinished: 0,
      // Two pods on one node could both mount the claim.
      podReplacementPolicy: "Failed",
      template: { metadata: { labels: metadata.labels, annotations: doNotDisrupt }, spec },
    },
  };
}
