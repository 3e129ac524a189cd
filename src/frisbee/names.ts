/** The names and labels that Frisbee's kinds share. Users script against them. */

export const apiVersion = "frisbee.dev/v1alpha1";

export const labels = {
  scenario: "scenario.frisbee.dev/name",
  action: "scenario.frisbee.dev/action",
  component: "scenario.frisbee.dev/component",
  createdBy: "scenario.frisbee.dev/created-by",
  /** The kind of the Scenario, Cluster or Cascade that created an object. Each watches only its own children. */
  ownerKind: "muster/owner-kind",
} as const;

/**
 * The finalizers that Frisbee's own controller adds. Muster never adds them, but removes them from an object
 * that is being deleted.
 */
export const finalizers = {
  call: "calls.frisbee.dev/finalizer",
  service: "services.frisbee.dev/finalizer",
  scenario: "scenarios.frisbee.dev/finalizer",
  cluster: "clusters.frisbee.dev/finalizer",
  chaos: "chaos.frisbee.dev/finalizer",
  cascade: "cascades.frisbee.dev/finalizer",
} as const;

/** The name of a job of a Call, a Cluster or a Cascade. Indexes count from 0, and names from 1. */
export function jobName(parent: string, index: number): string {
  return `${parent}-${index + 1}`;
}

/** A name that a core Service can have. */
export const hostName = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** The condition of an object that failed because of a field of its spec. */
export const invalidSpecCondition = "InvalidSpec";

/** How to recognise Frisbee's own controller in a cluster. */
export const frisbeeController = { name: "Frisbee's controller", image: /(^|\/)frisbee-operator([:@]|$)/ };

/** The kinds of Frisbee's API group that users do not give to Muster. */
export const unservedKinds = ["VirtualObject"];

/** Other projects have a Cluster or a Template too, so only an `apiVersion` that looks like Frisbee's is taken for a typo. */
export function isFrisbeeMistyped(apiVersion: string): boolean {
  return /frisbee/i.test(apiVersion) || apiVersion === "v1alpha1";
}
