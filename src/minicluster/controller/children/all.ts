import type { Child } from "../../../controller/children.ts";
import type { Renderer } from "../../../kind.ts";
import { configMaps, jobs, pods, secrets, services } from "../../../kube/resources.ts";
import { newSecret } from "../../../workspace/cluster/objects.ts";
import type { MiniCluster } from "../../api/minicluster.ts";
import type { Plan } from "../../plan/plan.ts";
import { planFor } from "../../plan/plan.ts";
import { runtimeOf } from "../../runtimes/index.ts";
import { entrypointConfigMap } from "./entrypoint.ts";
import { indexedJob } from "./job.ts";
import { childMetadata } from "./metadata.ts";
import { podGroup } from "./pod-group.ts";
import { headlessService, servicesPod, sidecarServices } from "./services.ts";

/** The children that are created once, before the Job, and are not watched, such as the runtime's and the PodGroup. */
export function prerequisites(plan: Plan): Child[] {
  const group = podGroup(plan);
  // The pods have the key from their start, in case their workspace is made later.
  const { workspace } = plan;
  const key: Child[] =
    workspace && !workspace.isRequired ? [{ kind: secrets, object: newSecret(workspace.request.name) }] : [];
  const own = [...runtimeOf(plan).children(plan), ...key].map(
    ({ object: { metadata, ...fields }, ...child }) => ({
      ...child,
      object: { metadata: childMetadata(plan, metadata.name, metadata), ...fields },
    }),
  );
  return [...own, ...(group ? [group] : [])].map((child) => ({ ...child, isUnwatchable: true }));
}

/** Every child, in an order in which they can be created. The agent's ConfigMaps are shared, and are not among them. */
export function childrenOf(plan: Plan): Child[] {
  const pod = servicesPod(plan);
  return [
    { kind: configMaps, object: entrypointConfigMap(plan) },
    ...prerequisites(plan),
    ...[headlessService(plan), ...sidecarServices(plan)].map((object) => ({ kind: services, object })),
    { kind: jobs, object: indexedJob(plan) },
    ...(pod ? [{ kind: pods, object: pod }] : []),
  ];
}

/** The children that the operator would create for a MiniCluster whose spec has been parsed. */
export const render: Renderer = (cluster, options) => childrenOf(planFor(cluster as MiniCluster, options));
