import type * as z from "zod";
import type { ParsedSpec } from "../controller/spec.ts";
import { describeProblem, fieldName, type Problem, problemsOf } from "./rules.ts";

type Fields = Record<PropertyKey, unknown>;

const maxListed = 5;

/** The message for a spec with these problems. */
export function describeProblems(problems: Problem[]): string {
  return problems.slice(0, maxListed).map(describeProblem).join("; ");
}

function valueAt(root: unknown, path: PropertyKey[]): Fields {
  return path.reduce((node, step) => node[step] as Fields, root as Fields);
}

/**
 * Removes from `spec` the unknown fields that a zod issue reports, and returns their names. An unknown enum
 * value is replaced with the first known one. The API server stores neither unless its CRD is newer than this
 * version's schema.
 */
function removeUnknown(spec: unknown, issue: z.core.$ZodIssue): string[] {
  const path = ["spec", ...(issue.path as Problem["path"])];
  if (issue.code === "unrecognized_keys") {
    for (const key of issue.keys) delete valueAt(spec, issue.path)[key];
    return issue.keys.map((key) => fieldName([...path, key]));
  }
  if (issue.code !== "invalid_value") return [];
  const parent = valueAt(spec, issue.path.slice(0, -1));
  const key = issue.path.at(-1) ?? "";
  const value = parent[key];
  if (typeof value !== "string") return [];
  parent[key] = issue.values[0];
  return [`${fieldName(path)}: ${value.slice(0, 63)}`];
}

/** Parses a stored spec, and tells one that is wrong from one that was written for a newer version of Muster. */
export function parseSpec<Spec>(schema: z.ZodType<Spec>, stored: unknown): ParsedSpec<Spec> {
  const result = schema.safeParse(stored);
  if (result.success) return { state: "valid", value: result.data };
  const known = structuredClone(stored);
  const unknown = result.error.issues.flatMap((issue) => removeUnknown(known, issue));
  // Only types are checked here. This version's rules may not hold without the unknown parts, and the newer
  // CRD has applied its own.
  const typesOnly = { reportInput: false, skipChecks: true };
  const remainder = unknown.length > 0 ? schema.safeParse(known, typesOnly) : result;
  if (!remainder.success)
    return { state: "invalid", message: describeProblems(problemsOf(remainder.error, ["spec"])) };
  const message = `the operator is older than its CRD, and does not know ${unknown.slice(0, maxListed).join(", ")}; it starts nothing for this object until it is upgraded`;
  return { state: "newer", value: remainder.data, message };
}
