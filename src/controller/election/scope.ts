import type { Lease, Metadata } from "../../kube/objects.ts";
import { parseKey } from "../../kube/objects.ts";

/** What the holder of a Lease acts on. Where two claims overlap, the narrower wins. */
export interface LeaseScope {
  controllers: string[];
  /** All namespaces if unset. */
  namespace?: string;
  /** All objects if unset. */
  names?: string[];
}

/** Marks a Lease of ours. The value is the namespace that it claims, or empty for all. */
export const scopeLabel = "muster/operator-scope";

const annotations = { controllers: "muster/controllers", names: "muster/names" };

export function marksOf({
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

/** A Lease claims no single namespace but its own, whatever its label says. */
export function claimIn({ metadata }: Lease): LeaseScope {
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

export function overlap(a: LeaseScope, b: LeaseScope): boolean {
  const meet = (ours: string[] | undefined, theirs: string[] | undefined): boolean =>
    !ours || !theirs || ours.some((each) => theirs.includes(each));
  const isNear = !a.namespace || !b.namespace || a.namespace === b.namespace;
  return isNear && meet(a.controllers, b.controllers) && meet(a.names, b.names);
}

/**
 * Whether `a` has the better claim: the narrower, or else the older. Claims on the whole cluster compete only
 * within one namespace, or anyone who may create a Lease somewhere could stop the operator everywhere.
 */
export function outranks(a: Lease, b: Lease): boolean {
  const narrowness = (lease: Lease): number => Object.values(claimIn(lease)).filter(Boolean).length;
  const seniority = ({ metadata }: Lease): string => `${metadata.creationTimestamp} ${metadata.name}`;
  if (narrowness(a) !== narrowness(b)) return narrowness(a) > narrowness(b);
  return a.metadata.namespace === b.metadata.namespace && seniority(a) < seniority(b);
}
