import { stringify } from "yaml";

export type Format = "json" | "yaml";

/** YAML 1.1, as kubectl reads it: `on` and `0644` are quoted where they are text. */
export function serialize(value: unknown, format: Format): string {
  if (format === "json") return JSON.stringify(value, null, 2);
  return stringify(value, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 }).replace(/\n$/, "");
}

/** YAML documents, or one JSON List. */
export function serializeAll(objects: object[], format: Format): string {
  if (format === "json") return serialize({ apiVersion: "v1", kind: "List", items: objects }, format);
  return objects.map((object) => serialize(object, format)).join("\n---\n");
}
