/**
 * An operator that runs all of these has a Lease with no suffix, whatever else it runs. The list never grows,
 * so that a new controller renames no Lease. The chart's `_names.tpl` has the same list.
 */
const firstControllers = ["minicluster", "call", "service", "batch"];

/** The name of an operator's Lease. Copies of an operator that run the same controllers share it. */
export function leaseNameOf(controllers: readonly string[], isNamespaced: boolean): string {
  const suffix = firstControllers.every((name) => controllers.includes(name)) ? [] : controllers.toSorted();
  return [isNamespaced ? "muster-local" : "muster-operator", ...suffix].join("-");
}
