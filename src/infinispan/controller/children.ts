import { ownerReferences, recordFinalizer } from "../../controller/ownership.ts";
import type { ConfigMap, Container, Job, Metadata, Volume } from "../../kube/objects.ts";
import { doNotDisrupt } from "../../kube/objects.ts";
import { shortName } from "../../schema/fields.ts";
import { sourceOf } from "../../schema/volume.ts";
import { type Batch, batches, type StoredBatch } from "../api/batch.ts";
import { batchAnnotation, containerName, labels, paths, scriptKey, scriptOwnerKey } from "../api/names.ts";
import type { BatchSpec } from "../api/spec.ts";
import { limitAndRequest } from "../api/spec.ts";
import { containerScript } from "../pod/container-script.ts";
import type { Target } from "./target.ts";

/**
 * How much later the Job's deadline is than the pod's. The pod's deadline must come first because it keeps
 * the pod and its log, while the Job's deletes them.
 */
export const jobDeadlineLagSeconds = 10;

/**
 * The annotations that ask a service mesh for a native sidecar, which Kubernetes stops when the script ends. An
 * ordinary sidecar would keep the pod running.
 */
const nativeSidecars = {
  "sidecar.istio.io/nativeSidecar": "true",
  "config.alpha.linkerd.io/proxy-enable-native-sidecar": "true",
};

function childMetadata(batch: Batch, name: string): Metadata {
  return {
    name,
    namespace: batch.metadata.namespace,
    labels: { [labels.batch]: shortName(batch.metadata.name) },
    annotations: { [batchAnnotation]: batch.metadata.name },
    ownerReferences: ownerReferences(batches, batch),
  };
}

/**
 * The name of the Batch's own ConfigMap. If the user supplies the script in a ConfigMap, that one may already have the
 * Batch's name.
 */
export function ownConfigMapName({ metadata, spec }: StoredBatch): string {
  return spec?.configMap ? `muster-batch-${metadata.uid}` : metadata.name;
}

/** Builds the ConfigMap that lets a pod run the script. It also holds the script, if that is inline. */
export function ownConfigMap(batch: Batch): ConfigMap {
  const { config } = batch.spec;
  return {
    metadata: childMetadata(batch, ownConfigMapName(batch)),
    data: {
      ...(config !== undefined && { [scriptKey]: config }),
      [scriptOwnerKey]: batch.metadata.uid ?? "",
    },
  };
}

/** Where a pod has the Batch's own ConfigMap, if the script is in another. */
const ownerPath = `${paths.scratch}/owner`;

export function resourcesOf({ container = {} }: Pick<BatchSpec, "container">): Container["resources"] {
  const given = Object.entries(container).filter(([, text]) => text);
  const side = (index: 0 | 1): Record<string, string> =>
    Object.fromEntries(given.map(([name, text]) => [name, limitAndRequest(text)[index]]));
  return given.length > 0 ? { limits: side(0), requests: side(1) } : undefined;
}

type Mounted = Volume & { mountPath: string; readOnly?: boolean };

function volumesOf(batch: Batch, { secretName, certificates }: Target): Mounted[] {
  const { metadata, spec } = batch;
  return [
    { name: "batch-volume", mountPath: paths.script, configMap: { name: spec.configMap ?? metadata.name } },
    ...(secretName
      ? [{ name: "admin-identities-volume", mountPath: paths.credentials, secret: { secretName } }]
      : []),
    ...(certificates ? [{ name: "certificates", mountPath: paths.certificates, secret: certificates }] : []),
    { name: "muster", mountPath: paths.scratch, emptyDir: { medium: "Memory" } },
    ...(spec.configMap
      ? [{ name: "batch-owner", mountPath: ownerPath, configMap: { name: ownConfigMapName(batch) } }]
      : []),
    // A user's key need not be a valid name for a volume.
    ...Object.values(spec.volumes ?? {}).map((volume, index) => ({
      name: `volume-${index}`,
      mountPath: volume.path || "/dev/shm",
      readOnly: volume.readOnly || undefined,
      ...(sourceOf(volume) ?? { emptyDir: {} }),
    })),
  ];
}

function cliContainer(batch: Batch, target: Target, secondsLeft: number | undefined): Container {
  const settings = {
    MUSTER_STYLE: target.style,
    MUSTER_URL: target.url,
    MUSTER_SECRET: target.secretName,
    MUSTER_OWNER: batch.metadata.uid,
    MUSTER_OWNER_FILE: `${batch.spec.configMap ? ownerPath : paths.script}/${scriptOwnerKey}`,
    MUSTER_VOLUMES: Object.values(batch.spec.volumes ?? {})
      .filter((volume) => volume.claimName || volume.hostPath || volume.csiDriver)
      .map(({ path }) => path)
      .join("\n"),
    MUSTER_ON_ERROR: batch.spec.onError,
    MUSTER_BATCH: batch.metadata.name,
    MUSTER_TIME: batch.metadata.creationTimestamp?.replace(/[-:]/g, ""),
    MUSTER_HAS_DEADLINE: secondsLeft === undefined ? undefined : "1",
    // The patterns are on a line each. Kubernetes reads `$$` as `$`.
    MUSTER_IGNORE_ERRORS: batch.spec.ignoreErrors
      ?.map((pattern) => pattern.replaceAll("\n", "\\n").replaceAll("$", () => "$$"))
      .join("\n"),
  };
  return {
    name: containerName,
    image: target.image,
    command: ["/bin/bash", "-c", containerScript, "muster"],
    env: [
      ...(batch.spec.env ?? []),
      ...Object.entries(settings).flatMap(([name, value]) => (value ? [{ name, value }] : [])),
    ],
    resources: resourcesOf(batch.spec),
    volumeMounts: volumesOf(batch, target).map(({ name, mountPath, readOnly }) => ({
      name,
      mountPath,
      readOnly,
    })),
    // The script makes this file once it has connected. Most scripts have connected before the first probe, so no
    // failed probe is recorded as an Event.
    readinessProbe: {
      exec: { command: ["/bin/bash", "-c", `[[ -e ${paths.scratch}/connected ]]`] },
      initialDelaySeconds: 8,
      periodSeconds: 3,
      timeoutSeconds: 10,
    },
    workingDir: batch.spec.workingDir,
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
  };
}

/**
 * Builds a Batch's Job. It has the name that the Infinispan operator would give it, so that there is only one
 * Job even if both operators run.
 */
export function batchJob(batch: Batch, target: Target, secondsLeft: number | undefined): Job {
  const metadata = childMetadata(batch, shortName(batch.metadata.name));
  const inherited = target.pod?.securityContext;
  return {
    metadata: { ...metadata, finalizers: batch.metadata.uid ? [recordFinalizer] : undefined },
    spec: {
      backoffLimit: 0,
      podReplacementPolicy: "Failed",
      activeDeadlineSeconds: secondsLeft && secondsLeft + jobDeadlineLagSeconds,
      template: {
        metadata: {
          // This value of the label `app` keeps the pod out of the cluster's Services.
          labels: { ...target.labels, ...metadata.labels, [labels.app]: "infinispan-batch-pod" },
          annotations: { ...doNotDisrupt, ...nativeSidecars, ...target.annotations, ...metadata.annotations },
        },
        spec: {
          ...target.pod,
          restartPolicy: "Never",
          activeDeadlineSeconds: secondsLeft,
          enableServiceLinks: false,
          // No user is chosen here, because the image's own user differs between Infinispan versions.
          securityContext: {
            ...inherited,
            fsGroup: batch.spec.fsGroup ?? inherited?.fsGroup,
            runAsNonRoot: inherited?.runAsUser !== 0,
            seccompProfile: { type: "RuntimeDefault" },
          },
          containers: [cliContainer(batch, target, secondsLeft)],
          volumes: volumesOf(batch, target).map((volume) => ({
            ...volume,
            mountPath: undefined,
            readOnly: undefined,
          })),
        },
      },
    },
  };
}
