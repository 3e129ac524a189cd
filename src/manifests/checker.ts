import type * as z from "zod";
import type { KubeObject } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import type { Problem } from "../schema/rules.ts";
import type { Manifest } from "./documents.ts";

/** Another object of the input that has passed its own checks. Those of the same file come first. */
export type Neighbour = KubeObject & { spec: unknown };

/** What has become of an object of another project's kind. The problems' paths are in the original, and there is no object if there is an error. */
export interface Translation {
  object?: Record<string, unknown>;
  errors: Problem[];
  warnings?: Problem[];
}

/** How a manifest of one of Muster's kinds is recognised and checked. */
export interface Checker<Spec = unknown> {
  resource: Resource;
  spec: z.ZodType<Spec>;
  /** Finds the mistakes that the schema cannot, in an object that has passed the schema. */
  inspect(object: KubeObject & { spec: Spec }): { errors: Problem[]; warnings?: Problem[] };
  /** Finds the mistakes that show only beside the other objects of the input. Its warnings are for `validate` alone. */
  inspectAmong?(
    object: KubeObject & { spec: Spec },
    others: Neighbour[],
  ): { errors: Problem[]; warnings?: Problem[] };
  /**
   * Whether an object with this kind's name, but with an `apiVersion` of another group, was meant to be of
   * this kind.
   */
  isMistypedApiVersion(apiVersion: string): boolean;
  /**
   * How the work gets the value at a path, if the schema gives it no type: as text, or as a Template's parameter, whose
   * type matters. The object has not been checked yet.
   */
  untypedUse?: (path: Problem["path"], object: object) => "text" | "parameter" | undefined;
  /** The other kinds in this kind's API group. Muster does not serve them, and so does not check them. */
  unservedKinds?: string[];
  /** Translates an object of another project's kind to this kind. It returns nothing for an object that it has no concern with. */
  translate?(object: Record<string, unknown>, manifest: Manifest): Translation | undefined;
  /** The values of `apiVersion` that `muster convert` takes. */
  formerVersions?: string[];
  /** Advice about fields that users may have read of, but that the schema does not have. */
  formerFields?: Record<string, string>;
}

/** Lets a checker be written against its own type of spec, and then be listed with the others. */
export function defineChecker<Spec>(checker: Checker<Spec>): Checker {
  return checker;
}

/** Whether an `apiVersion` lacks a domain. A custom resource of any other project would have one. */
export function lacksDomain(apiVersion: string): boolean {
  return !apiVersion.includes(".");
}

export function groupIn(apiVersion: string): string | undefined {
  return apiVersion.split("/")[0];
}

/**
 * Finds the checker for a manifest. A typo in `apiVersion` or `kind` still finds it, so that the typo is
 * reported and the object is not skipped as another project's.
 */
export function checkerFor(checkers: Checker[], apiVersion: string, kind: string): Checker | undefined {
  const inGroup = checkers.filter(({ resource }) => groupIn(resource.apiVersion) === groupIn(apiVersion));
  const isNamed = ({ resource }: Checker): boolean => resource.kind.toLowerCase() === kind.toLowerCase();
  if (inGroup.length === 0)
    return checkers.find((each) => isNamed(each) && each.isMistypedApiVersion(apiVersion));
  const isUnserved = checkers.some(({ unservedKinds }) => unservedKinds?.includes(kind));
  return inGroup.find(isNamed) ?? (isUnserved ? undefined : inGroup[0]);
}
