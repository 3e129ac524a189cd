import type * as z from "zod";

/** One rule in two forms: CEL for the API server, and a function for the CLI and the controller. */
export interface Rule<T> {
  /** The field to blame, dotted, from the value that the rule is on. */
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

/** For the API server alone: `broken` gives the CLI the same verdict. */
export function onCreateOnly<T>(rule: Rule<T>): Validation {
  return { ...validation(rule), rule: `oldSelf.hasValue() || (${rule.cel})`, optionalOldSelf: true };
}

export function immutable(field: string, message: string): Validation {
  // Spelled out, since comparing optionals has no bound in the API server's estimate of a rule's cost.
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

/** CEL for an optional field under `root`, which is false, zero or empty where it is absent. */
export function orElse(root: string, path: string, absent: string): string {
  return `${root}.?${path.replaceAll(".", ".?")}.orValue(${absent})`;
}

export function isSet(root: string, path: string): string {
  return `(${orElse(root, path, "''")} != '')`;
}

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
