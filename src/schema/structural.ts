import * as z from "zod";
import type { OpenApi } from "./core.ts";

/** A schema as OpenAPI, with `title` still naming the types that are documented elsewhere. */
export function openApi(schema: z.ZodType): OpenApi {
  return z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }) as OpenApi;
}

function toStructural(schema: OpenApi): OpenApi {
  const node: OpenApi & { minimum?: number; propertyNames?: unknown } = { ...schema };
  delete node.title;
  delete node.propertyNames;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  // A default of {} would show a user blocks that they never wrote.
  if (node.type === "object") delete node.default;
  if (node["x-kubernetes-int-or-string"]) node.anyOf = [{ type: "integer" }, { type: "string" }];
  // The API server prunes unknown fields itself, and rejects a CRD that has `additionalProperties: false`
  // beside `properties`.
  if (typeof node.additionalProperties === "object")
    node.additionalProperties = toStructural(node.additionalProperties);
  else delete node.additionalProperties;
  if (node.items) node.items = toStructural(node.items);
  if (node.properties) {
    node.properties = Object.fromEntries(
      Object.entries(node.properties).map(([name, child]) => [name, toStructural(child)]),
    );
  }
  return node;
}

/** The schema of a whole object, in the subset of OpenAPI that a CRD may use. */
export function structuralSchema(schema: z.ZodType): OpenApi {
  const root = toStructural(openApi(schema));
  const envelope = {
    apiVersion: { type: "string" },
    kind: { type: "string" },
    metadata: { type: "object", properties: { name: { type: "string" } } },
  };
  return { ...root, properties: { ...envelope, ...root.properties } };
}
