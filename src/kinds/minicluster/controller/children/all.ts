import type { KubeObject } from "../../../../kube/objects.ts";
import {
  configMaps,
  jobs,
  networkPolicies,
  pods,
  type Resource,
  secrets,
  services,
} from "../../../../kube/resources.ts";
import { certificateSecret } from "../../runtimes/flux/certificate.ts";
import { hydraPolicy } from "../../runtimes/mpich/network.ts";
import type { Plan } from "../plan.ts";
import { entrypointConfigMap } from "./entrypoint.ts";
import { podGroup } from "./gang.ts";
import { indexedJob } from "./job.ts";
import { headlessService, servicesPod, sidecarServices } from "./services.ts";

export interface Child {
  kind: Resource;
  object: KubeObject;
}

/** The children that are made once, before the Job, and are not watched. */
export function prerequisites(plan: Plan): Child[] {
  const group = podGroup(plan);
  const guard =
    plan.spec.runtime === "flux"
      ? { kind: secrets, object: certificateSecret(plan) }
      : { kind: networkPolicies, object: hydraPolicy(plan) };
  return group ? [guard, group] : [guard];
}

/** Every child, in an order in which they can be created. */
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
