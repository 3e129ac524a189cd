import { stringify } from "yaml";

export type Format = "json" | "yaml";

/**
 * Formats a value as JSON, or as YAML 1.1, which kubectl reads. Strings such as `on` and `0644` are therefore
 * quoted.
 */
export function serialize(value: unknown, format: Format): string {
  if (format === "json") return JSON.stringify(value, null, 2);
  return stringify(value, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 }).replace(/\n$/, "");
}

/** Formats objects as a series of YAML documents, or as one JSON List. */
export function serializeAll(objects: object[], format: Format): string {
  if (format === "json") return serialize({ apiVersion: "v1", kind: "List", items: objects }, format);
  return objects.map((object) => serialize(object, format)).join("\n---\n");
}
