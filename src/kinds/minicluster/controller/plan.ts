import { type ContainerSpec, hasWork, mainIndex } from "../api/container.ts";
import type { MiniCluster } from "../api/minicluster.ts";
import type { Spec } from "../api/spec.ts";
import { runtimes } from "../runtimes/index.ts";
import type { Runtime } from "../runtimes/runtime.ts";

export type Mode = "interactive" | "submit" | "launcher" | "batch" | "batchRaw";

/** A MiniCluster with its defaults and derived values settled: all that its children are made from. */
export interface Plan {
  cluster: MiniCluster;
  name: string;
  namespace: string;
  spec: Spec;
  runtime: Runtime;
  /** The container that runs the work, and its position in `containers`. */
  main: ContainerSpec;
  mainIndex: number;
  mode: Mode;
  /** Whether the lead is in another cluster, as on the remote side of a burst. */
  isRemote: boolean;
  /** Where the volume that a pod's containers share is mounted. */
  base: string;
  subdomain: string;
  /** What follows a pod's host name in DNS. */
  domain: string;
  /** The size that the Job was, or will be, created with. */
  initialSize: number;
  /** `spec.size`, within its bounds. */
  size: number;
  ceiling: number;
  /** The pods needed before the work starts. */
  quorum: number;
  backoffLimit: number;
}

function modeOf({ interactive }: Spec, main: ContainerSpec): Mode {
  const { batch, batchRaw, launcher } = main;
  if (interactive || !hasWork(main)) return "interactive";
  if (batch) return batchRaw ? "batchRaw" : "batch";
  return launcher ? "launcher" : "submit";
}

export function planFor(
  cluster: MiniCluster,
  known: { initialSize?: number; clusterDomain?: string } = {},
): Plan {
  const {
    spec,
    metadata: { name, namespace = "default" },
  } = cluster;
  const runtime = runtimes[spec.runtime];
  const index = mainIndex(spec.containers);
  const main = spec.containers[index] as ContainerSpec;
  const wanted = Math.max(spec.size, spec.minSize ?? 0);
  const initialSize = known.initialSize ?? Math.min(wanted, spec.maxSize || wanted);
  const ceiling = spec.maxSize || initialSize;
  const subdomain = spec.network?.headlessName || name;

  return {
    cluster,
    name,
    namespace,
    spec,
    runtime,
    main,
    mainIndex: index,
    mode: modeOf(spec, main),

    isRemote: !!runtime.remoteLead?.(spec),
    base: runtime.sharedVolume(spec).mountPath,
    subdomain,
    // Without a domain, the pods' search path completes the name on any cluster.
    domain: [subdomain, namespace, "svc", ...(known.clusterDomain ? [known.clusterDomain] : [])].join("."),
    initialSize,
    size: Math.min(wanted, ceiling),
    ceiling,
    quorum: Math.min(spec.minSize || initialSize, initialSize),
    backoffLimit: spec.backoffLimit ?? 100,
  };
}
