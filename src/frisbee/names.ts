/** The names, labels and limits that users script against. */

export const apiVersion = "frisbee.dev/v1alpha1";

export const labels = {
  scenario: "scenario.frisbee.dev/name",
  component: "scenario.frisbee.dev/component",
  createdBy: "scenario.frisbee.dev/created-by",
  /** On a Call's VirtualObjects and runs, with its name. */
  call: "muster/call",
} as const;

export const annotations = {
  /** On a run of a recurring Call: the tick that it is for. */
  tick: "muster/tick",
  /** On a run: the next one is due, so it must stop. */
  replaced: "muster/replaced",
} as const;

/** Frisbee's. Muster adds neither, and removes them from an object that is being deleted. */
export const finalizers = {
  call: "calls.frisbee.dev/finalizer",
  service: "services.frisbee.dev/finalizer",
} as const;

/** The ValidatingAdmissionPolicy, and its binding, that keeps Calls from granting `pods/exec`. */
export const execPolicyName = "muster-call-exec";

/** How long the API server is given to put that policy in force. */
export const policyDelayMs = 2_000;

export const maximumJobs = 2_000;

export function jobName(call: string, index: number): string {
  return `${call}-${index + 1}`;
}
