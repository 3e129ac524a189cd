import type * as z from "zod";
import { batches } from "../kinds/batch/api/batch.ts";
import { batchSpec } from "../kinds/batch/api/spec.ts";
import { callCreationRules, calls } from "../kinds/call/api/call.ts";
import { compileCall } from "../kinds/call/api/compile.ts";
import { callSpec } from "../kinds/call/api/spec.ts";
import { callWarnings } from "../kinds/call/api/warnings.ts";
import { creationRules } from "../kinds/minicluster/api/creation-rules.ts";
import { spec as miniClusterSpec, miniClusters } from "../kinds/minicluster/api/minicluster.ts";
import { warningsFor } from "../kinds/minicluster/api/warnings.ts";
import { frisbeeServices, serviceCreationRules, serviceSpec } from "../kinds/service/api/service.ts";
import { childrenOf } from "../kinds/service/controller/children.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { broken, type Problem } from "../schema/rules.ts";

/** How a manifest of one of our kinds is checked. */
export interface Checker<Spec = unknown> {
  resource: Resource;
  spec: z.ZodType<Spec>;
  /** What the schema cannot tell. */
  inspect(object: KubeObject & { spec: Spec }): { errors: Problem[]; warnings?: Problem[] };
}

function checker<Spec>(definition: Checker<Spec>): Checker {
  return definition;
}

const checkers = [
  checker({
    resource: miniClusters,
    spec: miniClusterSpec,
    inspect: (cluster) => ({
      errors: broken(creationRules, cluster),
      warnings: warningsFor(cluster.spec, cluster.metadata.name),
    }),
  }),
  checker({
    resource: calls,
    spec: callSpec,
    inspect: (call) => {
      const { compiled, problems } = compileCall(call.spec);
      return { errors: [...broken(callCreationRules, call), ...problems], warnings: callWarnings(compiled) };
    },
  }),
  checker({
    resource: frisbeeServices,
    spec: serviceSpec,
    inspect: (service) => ({
      errors: [...broken(serviceCreationRules, service), ...childrenOf(service, service.spec).problems],
    }),
  }),
  checker({ resource: batches, spec: batchSpec, inspect: () => ({ errors: [] }) }),
];

/** The other kinds of our groups, which we do not serve. */
const neighbours = [
  "Scenario",
  "Template",
  "Cluster",
  "Chaos",
  "Cascade",
  "VirtualObject",
  "Infinispan",
  "Cache",
  "Backup",
  "Restore",
  "Schema",
];

/** A slip in `apiVersion` or in `kind` must not make one of ours pass for some other kind. */
export function checkerFor(apiVersion: string, kind: string): Checker | undefined {
  const groupOf = (text: string): string | undefined => text.split("/")[0];
  const inGroup = checkers.filter(({ resource }) => groupOf(resource.apiVersion) === groupOf(apiVersion));
  const isNamed = ({ resource }: Checker): boolean => resource.kind.toLowerCase() === kind.toLowerCase();
  if (inGroup.length > 0)
    return inGroup.find(isNamed) ?? (neighbours.includes(kind) ? undefined : inGroup[0]);
  // Other groups have a Service, and may have any other short name.
  return checkers.find(
    (each) =>
      isNamed(each) && (each.resource === miniClusters || (kind !== "Service" && !apiVersion.includes("."))),
  );
}
