import type { PodSpec } from "../../../kube/objects.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { labels } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { podSecurityContext } from "../../plan/security.ts";

function nodeAffinity({ spec }: Plan): PodSpec["affinity"] {
  const matchExpressions = Object.entries(spec.pod?.nodeAffinity ?? {}).map(([key, values]) => ({
    key,
    operator: "In",
    values,
  }));
  if (matchExpressions.length === 0) return undefined;
  return {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    },
  };
}

/** The fields from `spec.pod` that both the Job's pods and the services pod have. */
export function podSettings(
  plan: Plan,
  containers: ContainerSpec[],
  pullSecrets: (string | undefined)[] = [],
): Omit<PodSpec, "containers"> {
  const pod = plan.spec.pod ?? {};
  const secrets = new Set([...containers.map((container) => container.imagePullSecret), ...pullSecrets]);
  return {
    subdomain: plan.subdomain,
    serviceAccountName: pod.serviceAccountName || undefined,
    automountServiceAccountToken: pod.automountServiceAccountToken ?? false,
    runtimeClassName: pod.runtimeClassName || undefined,
    schedulerName: pod.schedulerName || undefined,
    dnsPolicy: pod.dnsPolicy || undefined,
    hostIPC: pod.hostIPC,
    hostPID: pod.hostPID,
    shareProcessNamespace: plan.spec.shareProcessNamespace || undefined,
    nodeSelector: pod.nodeSelector,
    affinity: nodeAffinity(plan),
    tolerations: pod.tolerations,
    securityContext: podSecurityContext(plan, containers),
    imagePullSecrets: [...secrets].flatMap((name) => (name ? [{ name }] : [])),
  };
}

/** GKE Autopilot may refuse an anti-affinity to a pod that requests less CPU. Such a pod has no use for a whole node. */
const leastMilliCpuToSpread = 500;

/**
 * The affinity of the Job's pods. By default, several pods prefer one zone and separate nodes. With `hostNetwork` they require
 * separate nodes by default, because two pods on one node would listen on the same port.
 */
export function placement(
  { name, spec, maxSize, leftOut }: Plan,
  hostNetwork: boolean | undefined,
  milliCpu = leastMilliCpuToSpread,
): PodSpec["affinity"] {
  const prefer = (
    topologyKey: string,
  ): { weight: number; podAffinityTerm: { topologyKey: string; labelSelector: object } }[] => [
    {
      weight: 100,
      podAffinityTerm: { topologyKey, labelSelector: { matchLabels: { [labels.appName]: name } } },
    },
  ];
  const byDefault = maxSize > 1 && !spec.network?.disableAffinity && !leftOut.includes("affinity");
  const node = "kubernetes.io/hostname";
  const spread =
    spec.spread ?? (hostNetwork ? "required" : byDefault && milliCpu >= leastMilliCpuToSpread && "preferred");
  const apart = {
    preferred: { preferredDuringSchedulingIgnoredDuringExecution: prefer(node) },
    required: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: node, labelSelector: { matchLabels: { [labels.autoscaler]: name } } },
      ],
    },
  };
  return {
    podAffinity: byDefault
      ? { preferredDuringSchedulingIgnoredDuringExecution: prefer("topology.kubernetes.io/zone") }
      : undefined,
    podAntiAffinity: spread ? apart[spread] : undefined,
  };
}

/**
 * Makes Kubernetes evict a pod from an unreachable node after `nodeLoss.afterSeconds`, and not after its own 300. The
 * user's tolerations come first, because the first one that matches a taint decides.
 */
export function withNodeLossTolerations(
  { nodeLoss }: Plan,
  given: PodSpec["tolerations"],
): PodSpec["tolerations"] {
  if (!nodeLoss) return given;
  const own = ["unreachable", "not-ready"].map((taint) => ({
    key: `node.kubernetes.io/${taint}`,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: nodeLoss.afterSeconds,
  }));
  return [...(given ?? []), ...own];
}
