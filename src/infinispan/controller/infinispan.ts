import type { Infinispan } from "../api/clusters.ts";
import { nodeAffinityOf, type Target, type Unready } from "./target.ts";

const stableConditions = {
  PreliminaryChecksPassed: "True",
  WellFormed: "True",
  GracefulShutdown: "False",
  Upgrade: "False",
  Stopping: "False",
};

function whyUnstable({ status }: Infinispan): string | undefined {
  for (const [type, wanted] of Object.entries(stableConditions)) {
    const found = status?.conditions?.find(
      (condition) => condition.type.toLowerCase() === type.toLowerCase(),
    );
    const actual = found?.status ?? "False";
    if (actual !== wanted)
      return `its condition ${type} is ${actual}${found?.message ? ` (${found.message.slice(0, 300)})` : ""}`;
  }
  return undefined;
}

/**
 * The labels or annotations that an Infinispan passes on to its pods. Annotations such as
 * `infinispan.org/podTargetLabels` list their keys.
 */
function inherited({ metadata }: Infinispan, what: "Labels" | "Annotations"): Record<string, string> {
  const own = new Map(Object.entries((what === "Labels" ? metadata.labels : metadata.annotations) ?? {}));
  const names = ["operatorPod", "pod"].flatMap(
    (scope) => metadata.annotations?.[`infinispan.org/${scope}Target${what}`]?.split(",") ?? [],
  );
  const entries = names.map((name) => [name.trim(), own.get(name.trim())?.trim() ?? ""] as const);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

export function infinispanTarget(cluster: Infinispan): Target | Unready {
  const { metadata, spec, status } = cluster;
  const { name, uid } = metadata;
  const image = spec?.image || status?.operand?.image;
  const unstable = metadata.deletionTimestamp ? "it is being deleted" : whyUnstable(cluster);
  if (unstable) return { unready: `the Infinispan ${name} is not stable: ${unstable}` };
  if (!image)
    return { unready: `the Infinispan ${name} has no image yet, in spec.image or status.operand.image` };
  return {
    uid,
    style: "operator",
    image,
    secretName: `${name}-generated-operator-secret`,
    labels: { infinispan_cr: name, clusterName: name, ...inherited(cluster, "Labels") },
    annotations: inherited(cluster, "Annotations"),
    pod: {
      serviceAccountName: spec?.serviceAccountName || undefined,
      tolerations: spec?.scheduling?.tolerations,
      affinity: nodeAffinityOf(spec?.scheduling?.affinity ?? spec?.affinity),
    },
  };
}
