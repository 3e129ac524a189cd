import type * as z from "zod";

/** One rule in two forms: CEL for the API server, and a function for the CLI and the controller. */
export interface Rule<T> {
  /** The field that the error is reported on, as a dotted path from the value that the rule checks. */
  field: string;
  message: string;
  cel: string;
  holds: (value: T) => boolean;
}

export interface Problem {
  path: (string | number)[];
  message: string;
}

/** An entry of `x-kubernetes-validations`. */
export interface Validation {
  rule: string;
  message: string;
  fieldPath?: string;
  optionalOldSelf?: boolean;
}

function validation<T>({ field, message, cel }: Rule<T>): Validation {
  return { rule: cel, message, fieldPath: field ? `.${field}` : undefined };
}

/**
 * Makes a CRD validation that applies a rule only when an object is created. The CLI checks the same rule
 * with `checkRules`.
 */
export function onCreateOnly<T>(rule: Rule<T>): Validation {
  return { ...validation(rule), rule: `oldSelf.hasValue() || (${rule.cel})`, optionalOldSelf: true };
}

/** Makes a CRD validation that forbids changing, adding or removing a field. */
export function immutable(field: string, message: string): Validation {
  // The rule uses `has` instead of comparing optionals, for which the API server's cost estimate has no
  // bound.
  const rule = `has(self.${field}) ? has(oldSelf.${field}) && self.${field} == oldSelf.${field} : !has(oldSelf.${field})`;
  return { rule, message, fieldPath: `.${field}` };
}

/** A rule that exactly one of the fields is present. */
export function exactlyOne<T>(fields: (keyof T & string)[]): Rule<T> {
  return {
    field: "",
    message: `exactly one of ${fields.slice(0, -1).join(", ")} and ${fields.at(-1)} must be set`,
    cel: `[${fields.map((field) => `has(self.${field})`).join(", ")}].exists_one(isSet, isSet)`,
    holds: (value) => fields.filter((field) => value[field] !== undefined).length === 1,
  };
}

/** Returns a problem for each rule that the value breaks. */
export function checkRules<T>(rules: Rule<T>[], value: T): Problem[] {
  return rules
    .filter(({ holds }) => !holds(value))
    .map(({ field, message }) => ({ path: field ? field.split(".") : [], message }));
}

/** Makes both the schema and the CRD generated from it enforce the rules. */
export function withRules<S extends z.ZodType>(
  schema: S,
  rules: Rule<z.output<S>>[],
  serverOnly: Validation[] = [],
): S {
  return schema
    .superRefine(
      (value, context) => {
        for (const problem of checkRules(rules, value)) context.addIssue({ code: "custom", ...problem });
      },
      { when: ({ issues }) => issues.length === 0 },
    )
    .meta({ "x-kubernetes-validations": [...rules.map(validation), ...serverOnly] });
}

/**
 * CEL that reads an optional field under `root`, and gives the CEL value `absent` if the field is missing.
 */
export function orElse(root: string, path: string, absent: string): string {
  return `${root}.?${path.replaceAll(".", ".?")}.orValue(${absent})`;
}

/** CEL that is true if an optional string field is present and not empty. */
export function isSet(root: string, path: string): string {
  return `(${orElse(root, path, "''")} != '')`;
}

/** CEL that is true if an optional boolean field is present and true. */
export function isOn(root: string, path: string): string {
  return orElse(root, path, "false");
}

export function problemsOf({ issues }: z.ZodError, under: Problem["path"] = []): Problem[] {
  return issues.map(({ path, message }) => ({ path: [...under, ...(path as Problem["path"])], message }));
}

export function fieldName(path: Problem["path"]): string {
  return path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`))
    .join("")
    .replace(/^\./, "");
}

export function describeProblem({ path, message }: Problem): string {
  return path.length > 0 ? `${fieldName(path)}: ${message}` : message;
}

/** A possible warning: the field (dotted, or as a path), whether the warning applies, and what it says. */
export type Check = [field: string | Problem["path"], applies: unknown, message: string];
