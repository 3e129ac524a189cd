import { controllerOf } from "../../controller/ownership.ts";
import type { Run, Source } from "../../protocol/workspace/calls.ts";
import { ownerOf, requestFor, type ServerPod, type WorkspaceRequest } from "../../workspace/api/names.ts";
import { mainIndex } from "./container.ts";
import { hasLastingWorkingDir } from "./lasting-volumes.ts";
import { type MiniCluster, miniClusters } from "./minicluster.ts";
import { runtimeTraits } from "./runtimes.ts";
import type { Spec } from "./spec.ts";

/** Which workspace a MiniCluster has, and what for. */

export interface WorkspaceUse {
  request: WorkspaceRequest;
  run: Run;
  /** Whether the pods start with its files. Otherwise it is made only once results must wait, or a checkpoint is due. */
  isRequired: boolean;
  /** Whether later work needs all that this job makes or changes. */
  keepsAll: boolean;
  /** The other runs whose files it starts with. The controller finds them once its predecessors have ended. */
  sources?: Source[];
}

export function worksOnClaim(spec: Spec): boolean {
  return hasLastingWorkingDir(spec, spec.containers[mainIndex(spec.containers)]!);
}

/** A job that works on a volume of the user's own copies nothing, and the remote side of a burst has no lead. */
export function canHaveWorkspace(spec: Spec): boolean {
  return !worksOnClaim(spec) && !runtimeTraits[spec.runtime].remoteLead?.(spec);
}

/** Of the job's choice of nodes, the workspace's pod takes only what the image needs. It must not hold a GPU's node. */
export function serverPodOf({ containers, pod, podTemplate }: Spec): ServerPod {
  const main = containers[mainIndex(containers)]!;
  const override = podTemplate?.spec;
  const selector = Object.entries({ ...pod?.nodeSelector, ...override?.nodeSelector });
  const security = { ...pod?.securityContext, ...override?.securityContext, ...main.securityContext };
  return {
    image: main.image,
    imagePullPolicy: main.imagePullPolicy === "Never" ? "Never" : "IfNotPresent",
    imagePullSecrets: [
      ...(main.imagePullSecret ? [{ name: main.imagePullSecret }] : []),
      ...(override?.imagePullSecrets ?? []),
    ],
    serviceAccountName: override?.serviceAccountName ?? (pod?.serviceAccountName || undefined),
    nodeSelector: Object.fromEntries(selector.filter(([key]) => /^kubernetes\.io\/(arch|os)$/.test(key))),
    tolerations: override?.tolerations ?? pod?.tolerations,
    runAsUser: security.runAsUser,
    fsGroup: security.fsGroup,
  };
}

export function workspaceOf(cluster: MiniCluster): WorkspaceUse | undefined {
  const { metadata, spec } = cluster;
  const { step, staged, download, folder } = spec.transfer ?? {};
  const isRequired = !!(spec.workspace ?? step ?? folder ?? staged);
  if (!(isRequired || download?.length) || !canHaveWorkspace(spec)) return undefined;
  const { apiVersion, kind, name, uid } = (step && controllerOf(cluster)) ?? ownerOf(miniClusters, cluster);
  const owner = { apiVersion, kind, name, uid };
  return {
    request: requestFor(owner, spec, { namespace: metadata.namespace, pod: serverPodOf(spec) }),
    run: { id: uid, name },
    isRequired,
    keepsAll: !!(spec.workspace ?? folder) || !!step?.isContinued,
  };
}

export const noWorkspaceOnClaim =
  "work whose working directory is on a claim uses that claim, and takes no workspace; to fill the claim, upload with one job that is no sweep";
