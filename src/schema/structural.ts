import * as z from "zod";
import type { OpenApi } from "./core.ts";

/** A schema as OpenAPI, with `title` still naming the types that are documented elsewhere. */
export function openApi(schema: z.ZodType): OpenApi {
  return z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }) as OpenApi;
}

/**
 * Marks another kind's spec that stands inside this one. The CRD has its fields without their rules, which would cost
 * the API server too much in a list. Both `muster validate` and the controller apply the rules.
 */
export function embedded<S extends z.ZodType>(
  schema: S,
  title: string,
  description: string,
): z.ZodOptional<S> {
  return schema.optional().meta({ title, description, embedded: true });
}

type Extras = {
  minimum?: number;
  propertyNames?: unknown;
  embedded?: boolean;
  "x-kubernetes-validations"?: unknown;
};

function toStructural(schema: OpenApi, isInside = false): OpenApi {
  const { embedded: isEmbedded = isInside, ...node }: OpenApi & Extras = schema;
  if (isEmbedded) delete node["x-kubernetes-validations"];
  if (isInside) delete node.description;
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
    node.additionalProperties = toStructural(node.additionalProperties, isEmbedded);
  else delete node.additionalProperties;
  if (node.items) node.items = toStructural(node.items, isEmbedded);
  if (node.properties) {
    node.properties = Object.fromEntries(
      Object.entries(node.properties).map(([name, child]) => [name, toStructural(child, isEmbedded)]),
    );
  }
  return node;
}

/**
 * Gives a status the default that an object has until an operator writes one: generation 0, and empty values for the
 * fields that are required. Without it, deployment tools would read a new object as done.
 */
function withInitialStatus(status: OpenApi): OpenApi {
  const { properties = {}, required = [] } = status;
  if (!properties.observedGeneration) return status;
  const empty = required.map((name) => [name, properties[name]?.type === "string" ? "" : 0] as const);
  return { ...status, default: { ...Object.fromEntries(empty), observedGeneration: 0 } };
}

/** The schema of a whole object, in the subset of OpenAPI that a CRD may use. */
export function structuralSchema(schema: z.ZodType): OpenApi {
  const root = toStructural(openApi(schema));
  const envelope = {
    apiVersion: { type: "string" },
    kind: { type: "string" },
    metadata: { type: "object", properties: { name: { type: "string" } } },
  };
  const status = root.properties?.status;
  return {
    ...root,
    properties: { ...envelope, ...root.properties, ...(status && { status: withInitialStatus(status) }) },
  };
}
