import type { Container } from "../../kube/objects.ts";
import { gpuResource, quantityValue } from "../../schema/fields.ts";
import { merge } from "./merge.ts";
import type { Plan } from "./plan.ts";

/** The main container's resources, with those that `pod` and `podTemplate` add. */
export function resourcesOf({ main, name, spec }: Plan): NonNullable<Container["resources"]> {
  const override = spec.podTemplate?.spec?.containers?.find((container) => container.name === name);
  const requests = { ...spec.pod?.resources, ...main.resources?.requests } as Record<string, string>;
  return merge({ ...main.resources, requests }, override?.resources ?? {});
}

/** The whole CPUs of each pod's limit, and at least one, if it has a limit. */
export function coresOf(plan: Plan): number | undefined {
  const cpu = quantityValue(resourcesOf(plan).limits?.cpu ?? 0);
  return cpu > 0 ? Math.max(1, Math.floor(cpu)) : undefined;
}

/** Whether each pod requests all the whole CPUs of its limit. A request that is unset is the limit. */
export function reservesCores(plan: Plan): boolean {
  const { limits, requests } = resourcesOf(plan);
  return quantityValue(requests?.cpu ?? limits?.cpu ?? 0) >= (coresOf(plan) ?? Infinity);
}

/** The GPUs of each pod's limit, if it has any. */
export function gpusOf(plan: Plan): number | undefined {
  const gpus = Object.entries(resourcesOf(plan).limits ?? {})
    .filter(([resource]) => gpuResource.test(resource))
    .reduce((sum, [, count]) => sum + quantityValue(count), 0);
  return gpus > 0 ? gpus : undefined;
}

/** Whether the main container gets devices from resource claims, so that only the pod can count its GPUs. */
export function hasClaims(plan: Plan): boolean {
  return !!resourcesOf(plan).claims?.length;
}
