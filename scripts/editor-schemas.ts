import { kinds } from "../src/kinds.ts";
import type { OpenApi } from "../src/schema/core.ts";
import type { CustomResource } from "../src/schema/custom-resource.ts";
import { structuralSchema } from "../src/schema/structural.ts";

/** An editor should point out the unknown fields that the API server would drop or refuse. */
function closed(key: string, node: OpenApi | null) {
  const isOpen = node?.additionalProperties || node?.["x-kubernetes-preserve-unknown-fields"];
  return node?.type === "object" && node.properties && !isOpen && key !== "metadata"
    ? { ...node, additionalProperties: false }
    : node;
}

function editorSchema({ resource: { apiVersion, kind }, schema }: CustomResource) {
  const root = JSON.parse(JSON.stringify(structuralSchema(schema), closed)) as OpenApi;
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    ...root,
    required: ["apiVersion", "kind", "metadata", "spec"],
    properties: { ...root.properties, apiVersion: { const: apiVersion }, kind: { const: kind } },
  };
}

export const schemas = Object.fromEntries(kinds.map(({ name, api }) => [name, editorSchema(api)]));
