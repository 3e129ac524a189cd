import type { Lease, Metadata } from "../../kube/objects.ts";
import { parseKey } from "../../kube/objects.ts";

/** The objects that the holder of a Lease acts on. Where two scopes overlap, the narrower has priority. */
export interface LeaseScope {
  controllers: string[];
  /** All namespaces if unset. */
  namespace?: string;
  /** All objects if unset. */
  names?: string[];
}

/** The label on each of Muster's Leases. Its value is the namespace in scope, or empty for all namespaces. */
export const scopeLabel = "muster/operator-scope";

/** The namespace whose Leases have priority over those of other namespaces. */
export const trustedNamespace = "kube-system";

const annotations = { controllers: "muster/controllers", names: "muster/names" };

/** The labels and annotations that record a scope on a Lease. */
export function scopeMetadata({
  controllers,
  namespace = "",
  names,
}: LeaseScope): Pick<Metadata, "labels" | "annotations"> {
  return {
    labels: { [scopeLabel]: namespace },
    annotations: {
      [annotations.controllers]: controllers.join(),
      ...(names && { [annotations.names]: names.join() }),
    },
  };
}

/** Reads a Lease's scope. A namespaced scope is always the Lease's own namespace, whatever the label says. */
export function scopeOf({ metadata }: Lease): LeaseScope {
  return {
    controllers: metadata.annotations?.[annotations.controllers]?.split(",") ?? [],
    namespace: metadata.labels?.[scopeLabel] ? metadata.namespace : undefined,
    names: metadata.labels?.[scopeLabel] ? metadata.annotations?.[annotations.names]?.split(",") : undefined,
  };
}

export function covers(
  { controllers, namespace, names }: LeaseScope,
  controller: string,
  key: string,
): boolean {
  const object = parseKey(key);
  return (
    controllers.includes(controller) &&
    (!namespace || namespace === object.namespace) &&
    (!names || names.includes(object.name))
  );
}

export function scopesOverlap(a: LeaseScope, b: LeaseScope): boolean {
  const intersect = (ours: string[] | undefined, theirs: string[] | undefined): boolean =>
    !ours || !theirs || ours.some((each) => theirs.includes(each));
  const shareNamespace = !a.namespace || !b.namespace || a.namespace === b.namespace;
  return shareNamespace && intersect(a.controllers, b.controllers) && intersect(a.names, b.names);
}

/**
 * Whether Lease `a` has priority over `b`. The narrower scope wins, and then the older Lease. Age decides
 * only between Leases in the same namespace. Otherwise anyone who may create a Lease in one namespace could
 * stop a cluster-wide operator everywhere. Only administrators can write to kube-system, so a Lease there comes
 * before one that is as wide and is elsewhere.
 */
export function hasPriority(a: Lease, b: Lease): boolean {
  const narrowness = (lease: Lease): number => Object.values(scopeOf(lease)).filter(Boolean).length;
  const creationOrder = ({ metadata }: Lease): string => `${metadata.creationTimestamp} ${metadata.name}`;
  if (narrowness(a) !== narrowness(b)) return narrowness(a) > narrowness(b);
  if (a.metadata.namespace !== b.metadata.namespace) return a.metadata.namespace === trustedNamespace;
  return creationOrder(a) < creationOrder(b);
}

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
