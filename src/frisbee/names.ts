/** The names and labels that Frisbee's kinds share. Users script against them. */

export const apiVersion = "frisbee.dev/v1alpha1";

export const labels = {
  scenario: "scenario.frisbee.dev/name",
  component: "scenario.frisbee.dev/component",
  createdBy: "scenario.frisbee.dev/created-by",
} as const;

/**
 * The finalizers that Frisbee's own controller adds. Muster never adds them, but removes them from an object
 * that is being deleted.
 */
export const finalizers = {
  call: "calls.frisbee.dev/finalizer",
  service: "services.frisbee.dev/finalizer",
} as const;
