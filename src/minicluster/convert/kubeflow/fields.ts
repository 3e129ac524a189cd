import { isDeepStrictEqual } from "node:util";
import type { Job, Path } from "./job.ts";

/** Joins what the two templates say of one thing. */

/** Where the head's fields are, and what the other template is called. */
export interface Sides {
  job: Job;
  headPath: Path;
  baseRole: string;
}

export function refuseDifference({ job, headPath, baseRole }: Sides, ...path: Path): void {
  job.refuse(
    [...headPath, ...path],
    `differs from the ${baseRole}'s, but all pods have one template; make the two the same`,
  );
}

/** Takes each field from the side that sets it. One that both set, to different values, is refused. */
export function joinFields<T extends object>(sides: Sides, base: T | undefined, head: T | undefined): T {
  const joined = { ...head, ...base } as Record<string, unknown>;
  for (const [field, value] of Object.entries(head ?? {}))
    if (value !== undefined && !isDeepStrictEqual((joined[field] ??= value), value))
      refuseDifference(sides, field);
  return joined as T;
}

/** The entries of both lists, without those that the second repeats. */
export function union<T>(base: T[] = [], head: T[] = []): T[] {
  return [...base, ...head.filter((each) => !base.some((other) => isDeepStrictEqual(each, other)))];
}

/** As `union`, for a list in which `key` identifies an entry. Two that share it and differ are refused. */
export function joinByKey<T>(sides: Sides, key: keyof T, base: T[] = [], head: T[] = []): T[] {
  const added = head.filter((each, index) => {
    const same = base.find((other) => other[key] === each[key]);
    if (same && !isDeepStrictEqual(same, each)) refuseDifference(sides, index);
    return !same;
  });
  return [...base, ...added];
}

/** The same sides, for what is below this field. */
export function below(sides: Sides, field: string): Sides {
  return { ...sides, headPath: [...sides.headPath, field] };
}

/** A copy without the fields that are unset, or are empty maps or lists. It does not look within those that are left. */
export function present<T extends object>(fields: T): T {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || (typeof value === "object" && Object.keys(value!).length === 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as T;
}
