import type { KubeObject, PodSpec } from "../../../kube/objects.ts";
import { readerInto } from "../../../schema/expression.ts";
import { quantityValue } from "../../../schema/fields.ts";
import type { Problem } from "../../../schema/rules.ts";
import type { StoredGroup } from "../../group/api/group.ts";
import { compileGroup } from "../../group/api/group.ts";
import { renderingOfJob } from "../../group/api/templates.ts";
import { hostName, jobName, labels } from "../../names.ts";
import { resolveDefault, sharesOf } from "../../schedule/distribution.ts";
import { withMainContainer } from "../../service/api/decorators.ts";
import type { ServiceSpec } from "../../service/api/service.ts";
import { renderWholeService } from "../../template/api/agents.ts";
import { instancesOf } from "../../templated.ts";
import type { ClusterSpec } from "./cluster.ts";

const hostLabel = "kubernetes.io/hostname";

/** Frisbee rounds each share to a hundredth. Those shares are used if they add up to within 2% of the exact ones. */
function resourceShares(spec: ClusterSpec): number[] {
  const chosen = resolveDefault(
    spec.resources?.distribution ?? { name: "constant" },
    spec.defaultDistribution,
  );
  const exact = sharesOf(chosen, instancesOf(spec));
  const rounded = exact.map((share) => Math.round(share * 100) / 100);
  const sum = (shares: number[]): number => shares.reduce((a, b) => a + b, 0);
  return Math.abs(sum(rounded) - sum(exact)) <= 0.02 ? rounded : exact;
}

/** A job's share of each total. It is never 0, which Kubernetes would read as no limit. */
function amountsOf(spec: ClusterSpec, index: number): Record<string, string> {
  const share = resourceShares(spec)[index] ?? 0;
  const inUnits = (total: string | number, unit: number): number =>
    Math.max(1, Math.round((quantityValue(total) * share) / unit));
  const { cpu, memory } = spec.resources?.total ?? {};
  return {
    ...(cpu ? { cpu: `${inUnits(cpu, 1e-3)}m` } : {}),
    ...(memory ? { memory: `${inUnits(memory, 1e6)}M` } : {}),
  };
}

function affinityOf(
  { nodes, collocate, conflictsWith }: NonNullable<ClusterSpec["placement"]>,
  action: string,
): PodSpec["affinity"] {
  const among = (
    key: string,
    values: string[],
  ): { matchExpressions: { key: string; operator: string; values: string[] }[] } => ({
    matchExpressions: [{ key, operator: "In", values }],
  });
  const byHost = (actions: string[]): object => ({
    requiredDuringSchedulingIgnoredDuringExecution: [
      { topologyKey: hostLabel, labelSelector: among(labels.action, actions) },
    ],
  });
  return {
    nodeAffinity: nodes?.length
      ? { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [among(hostLabel, nodes)] } }
      : undefined,
    podAffinity: collocate ? byHost([action]) : undefined,
    podAntiAffinity: conflictsWith?.length ? byHost(conflictsWith) : undefined,
  };
}

/** The spec of one of a Cluster's Services. */
export function serviceOfJob(cluster: StoredGroup, spec: ClusterSpec, index: number): ServiceSpec {
  const { name, labels: own } = cluster.metadata;
  const rendered = renderWholeService(
    renderingOfJob(cluster, spec, index),
    jobName(name, index),
    spec.testData,
  ).spec;
  const placed = spec.placement
    ? { ...rendered, affinity: affinityOf(spec.placement, own?.[labels.action] ?? name) }
    : rendered;
  if (!spec.resources) return placed;
  const amounts = amountsOf(spec, index);
  return withMainContainer(placed, ({ resources, ...main }) => ({
    ...main,
    resources: {
      ...resources,
      requests: { ...resources?.requests, ...amounts },
      limits: { ...resources?.limits, ...amounts },
    },
  }));
}

/** Finds what is wrong with a Cluster, apart from its Template. `root` leads to its spec. */
export function clusterProblems(
  { metadata }: KubeObject,
  spec: ClusterSpec,
  root: Problem["path"] = ["spec"],
): Problem[] {
  const problems: Problem[] = [];
  const read = readerInto(problems, root);
  compileGroup(spec, read);
  read(["resources", "distribution"], spec.resources, () => resourceShares(spec));
  read(["defaultDistribution"], spec.defaultDistribution, (own) =>
    sharesOf(resolveDefault(own, undefined), instancesOf(spec)),
  );
  for (const [name, amount] of Object.entries(spec.resources?.total ?? {})) {
    const path = [...root, "resources", "total", name];
    if (name !== "cpu" && name !== "memory")
      problems.push({ path, message: "only cpu and memory can be shared out" });
    else if (!(quantityValue(amount) > 0)) problems.push({ path, message: "must be more than 0" });
  }
  const last = jobName(metadata.name, instancesOf(spec) - 1);
  if (!hostName.test(last))
    problems.push({
      path: root,
      message: `its Service ${last} needs a host name: up to 63 lower-case letters, digits and dashes, starting with a letter`,
    });
  return problems;
}
