import { ownerReferences } from "../../../controller/ownership.ts";
import type { KubeObject, Metadata } from "../../../kube/objects.ts";
import { doNotDisrupt } from "../../../kube/objects.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { labels } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";

/** A child's metadata, with its owner reference and the label by which the operator watches it. */
export function childMetadata(
  { cluster }: { cluster: KubeObject },
  name: string,
  extra: Omit<Metadata, "name"> = {},
): Metadata {
  return {
    name,
    namespace: cluster.metadata.namespace ?? "default",
    ...extra,
    labels: { ...extra.labels, [labels.cluster]: cluster.metadata.name },
    ownerReferences: ownerReferences(miniClusters, cluster),
  };
}

/** The labels that Muster puts on both the Job's pods and the services pod. */
export function podLabels({ name, namespace, subdomain }: Plan): Record<string, string> {
  return {
    app: "flux-operator",
    namespace,
    [labels.appName]: name,
    [labels.cluster]: name,
    [labels.subdomain]: subdomain,
  };
}

/** The annotations of both the Job's pods and the services pod. The user's own win over Muster's. */
export function podAnnotations({ spec, leftOut }: Plan): Record<string, string> {
  return { ...(!leftOut.includes("do-not-disrupt") && doNotDisrupt), ...spec.pod?.annotations };
}
