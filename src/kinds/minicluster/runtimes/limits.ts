import { quantityValue } from "../../../schema/fields.ts";
import type { Plan } from "../controller/plan.ts";

function limitsOf({ main, name, spec }: Plan): Record<string, string> {
  const override = spec.podTemplate?.spec?.containers?.find((container) => container.name === name);
  return { ...main.resources?.limits, ...override?.resources?.limits };
}

/** The whole CPUs of each pod's limit, and at least one, if it has a limit. */
export function coresOf(plan: Plan): number | undefined {
  const cpu = quantityValue(limitsOf(plan).cpu ?? 0);
  return cpu > 0 ? Math.max(1, Math.floor(cpu)) : undefined;
}

/** The GPUs of each pod's limit, if it has any. */
export function gpusOf(plan: Plan): number | undefined {
  const gpus = Object.entries(limitsOf(plan))
    .filter(([resource]) => /\/gpu$|^gpu\.intel\.com\/(i915|xe)$|^nvidia\.com\/mig-/.test(resource))
    .reduce((sum, [, count]) => sum + quantityValue(count), 0);
  return gpus > 0 ? gpus : undefined;
}
