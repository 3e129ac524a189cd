import type { Mode } from "../../protocol/settings.ts";
import { type ContainerSpec, hasWork, mainIndex } from "../api/container.ts";
import type { MiniCluster } from "../api/minicluster.ts";
import { type RuntimeTraits, runtimeTraits } from "../api/runtimes.ts";
import type { Spec } from "../api/spec.ts";
import { type WorkspaceUse, workspaceOf } from "../api/workspace.ts";

/** What Muster asks for its pods by default, and can do without: their affinities, and that their nodes stay. */
export type Preference = "affinity" | "do-not-disrupt";

/** A MiniCluster with its defaults applied and its derived values computed. Every child is built from this alone. */
export interface Plan {
  cluster: MiniCluster;
  name: string;
  namespace: string;
  spec: Spec;
  traits: RuntimeTraits;
  /** The main container, which runs the work. `mainIndex` is its position in `containers`. */
  main: ContainerSpec;
  mainIndex: number;
  mode: Mode;
  /** Whether the lead is in another cluster, as on the remote side of a burst. */
  isRemote: boolean;
  /** The volume that a pod's containers share, and where it is mounted. */
  sharedVolume: { name: string; mountPath: string };
  sharedPath: string;
  subdomain: string;
  /** The DNS suffix that follows a pod's host name. */
  domain: string;
  /** The size that the Job was, or will be, created with. */
  initialSize: number;
  /** The size to run at: `spec.size`, clamped between `minSize` and `maxSize`. */
  size: number;
  /** The most pods that the cluster can grow to: `spec.maxSize`, or the initial size if that is unset. */
  maxSize: number;
  /** The number of pods that must have joined before the work starts. */
  quorum: number;
  backoffLimit: number;
  /** The preferences that this cluster refuses. */
  leftOut: Preference[];
  /** How long a task has between the signal to stop and SIGKILL. */
  graceSeconds: number;
  workspace?: WorkspaceUse;
  /** The address of the workspace, if that is up as the children are made. */
  workspaceAddress?: string;
  /** When to give up on an unreachable node, and what to do then. If unset, the cluster waits for the node. */
  nodeLoss?: { afterSeconds: number; action: "Replace" | "Fail" };
}

function modeOf({ interactive }: Spec, main: ContainerSpec): Mode {
  const { batch, batchRaw, launcher } = main;
  if (interactive || !hasWork(main)) return "interactive";
  if (batch) return batchRaw ? "batchRaw" : "batch";
  return launcher ? "launcher" : "submit";
}

/**
 * In the pods, the main container has the MiniCluster's name. `podTemplate` may also call it by the name that it has in
 * `containers`, which still holds when the MiniCluster is renamed. An entry with an image is a container of its own.
 */
function withMainContainerNamed(spec: Spec, name: string): Spec {
  const { podTemplate, containers: own } = spec;
  if (!podTemplate?.spec?.containers) return spec;
  const containers = podTemplate.spec.containers.map((each) =>
    !each.image && each.name === own[mainIndex(own)]?.name ? { ...each, name } : each,
  );
  return { ...spec, podTemplate: { ...podTemplate, spec: { ...podTemplate.spec, containers } } };
}

export function nodeLossOf({ nodeLoss }: Pick<Spec, "nodeLoss">): Plan["nodeLoss"] {
  return nodeLoss && { afterSeconds: nodeLoss.afterSeconds ?? 60, action: nodeLoss.action ?? "Replace" };
}

/** Computes a MiniCluster's plan. Pass `initialSize` once children exist, since `spec.size` may have changed. */
export function planFor(
  cluster: MiniCluster,
  known: { initialSize?: number; leftOut?: Preference[]; clusterDomain?: string } = {},
): Plan {
  const { name, namespace = "default" } = cluster.metadata;
  const spec = withMainContainerNamed(cluster.spec, name);
  const traits = runtimeTraits[spec.runtime];
  const sharedVolume = traits.sharedVolume(spec);
  const index = mainIndex(spec.containers);
  const main = spec.containers[index] as ContainerSpec;
  const wanted = Math.max(spec.size, spec.minSize ?? 0);
  const initialSize = known.initialSize ?? Math.min(wanted, spec.maxSize || wanted);
  const maxSize = spec.maxSize || initialSize;
  const subdomain = spec.network?.headlessName || name;

  return {
    cluster,
    name,
    namespace,
    spec,
    traits,
    main,
    mainIndex: index,
    mode: modeOf(spec, main),

    isRemote: !!traits.remoteLead?.(spec),
    sharedVolume,
    sharedPath: sharedVolume.mountPath,
    subdomain,
    // If the cluster domain is not given, the pods' DNS search path completes the name, which works on any cluster.
    domain: [subdomain, namespace, "svc", ...(known.clusterDomain ? [known.clusterDomain] : [])].join("."),
    initialSize,
    size: Math.min(wanted, maxSize),
    maxSize,
    quorum: Math.min(spec.minSize || initialSize, initialSize),
    backoffLimit: spec.backoffLimit ?? 100,
    leftOut: known.leftOut ?? [],
    nodeLoss: nodeLossOf(spec),
    workspace: workspaceOf(cluster),
    graceSeconds:
      spec.termination?.graceSeconds ?? spec.podTemplate?.spec?.terminationGracePeriodSeconds ?? 30,
  };
}

/** The lead's name in DNS. */
export function leadAddressOf({ name, domain }: Plan): string {
  return `${name}-0.${domain}`;
}

/** The containers other than the main one, each with its position in `containers`. */
export function sidecarsOf({ spec, mainIndex }: Plan): { container: ContainerSpec; position: number }[] {
  return spec.containers.flatMap((container, position) =>
    position === mainIndex ? [] : [{ container, position }],
  );
}
