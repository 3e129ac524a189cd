export const controllerNames = ["minicluster", "call", "service", "batch"] as const;

export type ControllerName = (typeof controllerNames)[number];

/** Copies of an operator that run the same controllers share a Lease. */
export function leaseNameOf(controllers: readonly ControllerName[], isNamespaced: boolean): string {
  const choice = controllers.length < controllerNames.length ? controllers.toSorted() : [];
  return [isNamespaced ? "muster-local" : "muster-operator", ...choice].join("-");
}
