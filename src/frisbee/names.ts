/** The names, labels and limits that users script against. */

export const apiVersion = "frisbee.dev/v1alpha1";

export const labels = {
  scenario: "scenario.frisbee.dev/name",
  component: "scenario.frisbee.dev/component",
  createdBy: "scenario.frisbee.dev/created-by",
  /** The name of the Call that owns this VirtualObject or run. */
  call: "muster/call",
} as const;

export const annotations = {
  /** The scheduled time of this run of a repeating Call. */
  tick: "muster/tick",
  /** Tells a run of a repeating Call to stop, because the next run is due. */
  replaced: "muster/replaced",
} as const;

/**
 * The finalizers that Frisbee's own controller adds. Muster never adds them, but removes them from an object
 * that is being deleted.
 */
export const finalizers = {
  call: "calls.frisbee.dev/finalizer",
  service: "services.frisbee.dev/finalizer",
} as const;

/**
 * The name of the ValidatingAdmissionPolicy, and of its binding, that stops users from gaining `pods/exec`
 * through a Call.
 */
export const execPolicyName = "muster-call-exec";

export const maximumJobs = 2_000;

export function jobName(call: string, index: number): string {
  return `${call}-${index + 1}`;
}
