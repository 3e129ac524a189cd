import { createHash } from "node:crypto";
import * as z from "zod";

export const dnsLabel = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
export const objectName = /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;
export const labelValue = /^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$/;
export const shellName = /^[A-Za-z_]\w*$/;
export const quantityPattern = /^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$/;

/**
 * The schema of a string that matches a pattern. Its error says "must be" and `expected`, so that users need
 * not read the pattern.
 */
export function matching(pattern: RegExp, expected: string, maxLength: number): z.ZodString {
  return z.string().max(maxLength).regex(pattern, `must be ${expected}`);
}

/** The schema of a field that names another object in the same namespace. */
export function nameOf(kind: string): z.ZodString {
  return matching(objectName, `the name of ${kind}`, 253);
}

/**
 * Like `matching`, but the field may be absent or empty, since generated clients send "" for an unset string.
 */
export function emptyOr(pattern: RegExp, expected: string, maxLength: number): z.ZodOptional<z.ZodString> {
  return matching(new RegExp(`^$|${pattern.source}`), expected, maxLength).optional();
}

export function text(description: string): z.ZodOptional<z.ZodString> {
  return z.string().optional().describe(description);
}

export function flag(description: string): z.ZodOptional<z.ZodBoolean> {
  return z.boolean().optional().describe(description);
}

/** A flag whose default the API server writes into the object. */
export function offByDefault(description: string): z.ZodDefault<z.ZodBoolean> {
  return z.boolean().default(false).describe(description);
}

export function int32(min: number, max = 2 ** 31 - 1): z.ZodInt {
  return z.int().min(min).max(max).meta({ format: "int32" });
}

export function int64(min: number): z.ZodInt {
  return z.int().min(min).meta({ format: "int64" });
}

export function textMap(description: string): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodString>> {
  return z.record(z.string(), z.string()).optional().describe(description);
}

export function labelMap(description: string): ReturnType<typeof textMap> {
  const value = emptyOr(labelValue, "a label value: letters, digits and inner . _ -", 63);
  return z.record(z.string(), value.unwrap()).optional().describe(description);
}

export const quantity = z
  .union([z.int(), z.string().regex(quantityPattern, "must be a quantity, such as 2, 500m or 4Gi")], {
    error: "must be a quantity, such as 2, 500m or 4Gi",
  })
  .meta({ "x-kubernetes-int-or-string": true, pattern: quantityPattern.source });

const suffixes: Record<string, number> = { n: -3, u: -2, m: -1, k: 1, K: 1, M: 2, G: 3, T: 4, P: 5, E: 6 };

/** Converts a Kubernetes quantity, such as `500m` or `4Gi`, to a number. */
export function quantityValue(value: string | number): number {
  const [, digits, suffix = "", binary] = /^(.*?)(?:([numkKMGTPE])(i?))?$/.exec(String(value)) ?? [];
  const power = suffixes[suffix] ?? 0;
  if (binary) return Number(digits) * 1024 ** power;
  // Reading an exponent is exact, where multiplying would make 1.001k less than 1001.
  return Number(suffix ? `${digits}e${3 * power}` : digits);
}

/**
 * Fits a name into the 63 characters of a label value or a Job's name. A longer name is cut, and ends in its
 * hash.
 */
export function shortName(name: string): string {
  if (name.length <= 63) return name;
  const start = name.slice(0, 54).replace(/[-.]+$/, "");
  return `${start}-${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

/** The names of the resources that count GPUs. */
export const gpuResource = /\/gpu$|^gpu\.intel\.com\/(i915|xe)$|^nvidia\.com\/mig-/;
