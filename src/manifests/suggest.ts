import * as z from "zod";
import type { Problem } from "../schema/rules.ts";

function unwrapped(schema: unknown): unknown {
  const isWrapper =
    schema instanceof z.ZodOptional ||
    schema instanceof z.ZodNullable ||
    schema instanceof z.ZodDefault ||
    schema instanceof z.ZodPrefault ||
    schema instanceof z.ZodLazy;
  return isWrapper ? unwrapped(schema.unwrap()) : schema;
}

function fieldsAt(schema: unknown, [step, ...rest]: Problem["path"]): string[] {
  const node = unwrapped(schema);
  if (node instanceof z.ZodArray) return fieldsAt(node.element, rest);
  if (node instanceof z.ZodRecord) return fieldsAt(node.valueType, rest);
  if (!(node instanceof z.ZodObject)) return [];
  return step === undefined ? Object.keys(node.shape) : fieldsAt(node.shape[step], rest);
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (const [index, letter] of [...from].entries()) {
    const next = [index + 1];
    for (const [column, other] of [...to].entries()) {
      next.push(
        Math.min(
          (row[column] ?? 0) + Number(letter !== other),
          (row[column + 1] ?? 0) + 1,
          (next[column] ?? 0) + 1,
        ),
      );
    }
    row = next;
  }
  return row.at(-1) ?? 0;
}

/**
 * Field names that users know from pods and Deployments, each with the name that Muster's kinds use instead.
 */
const podFields: Record<string, string> = {
  env: "environment",
  replicas: "size",
  volumeMounts: "volumes",
};

/**
 * The message for a field that the object at `path` does not have. It suggests a known field if one is close.
 */
export function unknownField(schema: z.ZodType, path: Problem["path"], field: string): string {
  const known = fieldsAt(schema, path);
  const nearest = known.find((name) => podFields[field] === name) ?? nearestName(field, known);
  return nearest ? `unknown field; did you mean ${nearest}?` : "unknown field";
}

/** The known name that was probably meant, if any is close. */
export function nearestName(written: string, known: string[]): string | undefined {
  const [nearest] = known
    .map((name) => ({ name, distance: editDistance(written.slice(0, 64).toLowerCase(), name.toLowerCase()) }))
    .filter(({ distance }) => distance <= Math.max(2, written.length / 4))
    .sort((a, b) => a.distance - b.distance);
  return nearest?.name;
}
