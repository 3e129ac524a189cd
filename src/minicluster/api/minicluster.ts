import * as z from "zod";
import { specToFollow } from "../../controller/spec.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { resource } from "../../kube/resources.ts";
import { type CustomResource, columns } from "../../schema/custom-resource.ts";
import { parseSpec } from "../../schema/parse-spec.ts";
import { onCreateOnly, withRules } from "../../schema/rules.ts";
import { addressOfPredecessor, type Predecessor } from "./after.ts";
import { creationRules } from "./creation-rules.ts";
import { hostNamesProblem } from "./host-names.ts";
import { scriptSizeRule } from "./script-size.ts";
import { type Spec, specFields } from "./spec.ts";
import { editRules, specRules } from "./spec-rules.ts";
import { isFinal, type Status, status } from "./status.ts";

/** A MiniCluster as the API server stores it. Its spec is not trusted until it has been parsed. */
export type StoredMiniCluster = KubeObject & { spec?: unknown; status?: Status };
/** A MiniCluster whose spec has been parsed and has its defaults. */
export type MiniCluster = KubeObject & { spec: Spec; status?: Status };

export const miniClusters = resource<StoredMiniCluster>("flux-framework.org/v1alpha2", "MiniCluster");

const withHostNames = specFields.superRefine(({ network, size }, context) => {
  const message = network?.hostNames && hostNamesProblem(network.hostNames, size);
  if (message) context.addIssue({ code: "custom", path: ["network", "hostNames"], message });
});

export const spec = withRules(withHostNames, [...specRules, scriptSizeRule], editRules);

/**
 * Parses a stored MiniCluster's spec, in order to show or follow the work. Fields that only a newer version knows are
 * dropped, and an invalid spec throws.
 */
export function storedSpecOf(cluster: StoredMiniCluster): Spec {
  return specToFollow(parseSpec(spec, cluster.spec));
}

export const miniClusterApi: CustomResource = {
  resource: miniClusters,
  shortNames: ["mc"],
  schema: z.object({ spec, status: status.optional() }).meta({
    description: "An HPC cluster of pods that runs a job, or stays up.",
    "x-kubernetes-validations": creationRules.map(onCreateOnly),
  }),
  scale: {
    specReplicasPath: ".spec.size",
    statusReplicasPath: ".status.size",
    labelSelectorPath: ".status.selector",
  },
  columns: [
    columns.phase,
    { name: "Ready", type: "integer", jsonPath: ".status.ready" },
    { name: "Size", type: "integer", jsonPath: ".status.size" },
    { name: "Exit", type: "integer", jsonPath: ".status.exitCode" },
    columns.age,
    columns.message,
  ],
};

/** The predecessors that a MiniCluster has yet to see end. Its spec need not be valid. */
export function awaitedBy({ spec, status }: StoredMiniCluster): Predecessor[] {
  if (status?.jobUID || isFinal(status?.phase)) return [];
  return ((spec as Partial<Spec> | undefined)?.after ?? []).filter(
    (each) => !status?.after?.includes(addressOfPredecessor(each)),
  );
}
