import { defineChecker } from "../manifests/checker.ts";
import { checkRules } from "../schema/rules.ts";
import { creationRules } from "./api/creation-rules.ts";
import { formerFields } from "./api/former-fields.ts";
import { miniClusters, spec } from "./api/minicluster.ts";
import { warningsFor } from "./api/warnings.ts";
import { translateKubeflow } from "./convert/kubeflow/translate.ts";
import { oldApiVersion } from "./convert/v1alpha1.ts";

/** How `validate`, `run` and `convert` check a MiniCluster's manifest. */
export const miniClusterChecker = defineChecker({
  resource: miniClusters,
  spec,
  inspect: (cluster) => ({
    errors: checkRules(creationRules, cluster),
    warnings: warningsFor(cluster.spec, cluster.metadata.name),
  }),
  // No other project has a kind of this name.
  isMistypedApiVersion: () => true,
  translate: translateKubeflow,
  formerVersions: [oldApiVersion],
  formerFields,
});
