import type { Capacity } from "../decide/slots.ts";
import type { Pod } from "../pod.ts";
import { LeadRole, type Role } from "../roles.ts";
import type { Launcher } from "../runtime.ts";
import type { SharedSteps } from "../sharing/steps.ts";
import { countAllowedCpus } from "../system/process-table.ts";
import { serveSteps } from "./pod-step.ts";
import { StepScheduler } from "./scheduler.ts";
import { StandingJobs, type StandingRules } from "./standing.ts";

/** How a runtime lets its pods run job steps. */

/** All that each pod may use. */
export function capacityOf({ settings: { size, cores, gpus = 0 } }: Pod): Capacity {
  return { pods: size, cpus: cores ?? countAllowedCpus(), gpus };
}

/** Returns the scheduler, in the lead. In a standing cluster that also takes the jobs of `submit --into`. */
export function attachSteps(
  role: Role,
  rules: StandingRules,
  capacity = capacityOf(role.pod),
  shared?: SharedSteps,
): StepScheduler | undefined {
  serveSteps(role.runner, role.uplink);
  if (!(role instanceof LeadRole)) return undefined;
  const scheduler = new StepScheduler(role, capacity, shared);
  if (role.pod.isStanding) new StandingJobs(role.pod, scheduler, rules);
  return scheduler;
}

/** The attempt of a standing cluster starts nothing by itself. */
export const idleLauncher: Launcher = {
  plan: () => ({ setupOf: () => ({ args: [], variables: {}, defaults: {} }), steps: [] }),
};
