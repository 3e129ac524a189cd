import { ownerReferences } from "../../../../controller/ownership.ts";
import type { Metadata } from "../../../../kube/objects.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { labels } from "../../api/names.ts";
import type { Plan } from "../plan.ts";

/** A child's metadata, with its owner reference and the label by which the operator watches it. */
export function childMetadata(plan: Plan, name: string, extra: Omit<Metadata, "name"> = {}): Metadata {
  return {
    name,
    namespace: plan.namespace,
    ...extra,
    labels: { ...extra.labels, [labels.cluster]: plan.name },
    ownerReferences: ownerReferences(miniClusters, plan.cluster),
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
