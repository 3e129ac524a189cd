import * as z from "zod";
import schemas from "./core-schemas.json" with { type: "json" };
import { quantity } from "./fields.ts";

/** The part of OpenAPI that structural schemas use. */
export interface OpenApi {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  format?: string;
  pattern?: string;
  maximum?: number;
  required?: string[];
  properties?: Record<string, OpenApi>;
  additionalProperties?: OpenApi | boolean;
  items?: OpenApi;
  anyOf?: OpenApi[];
  "x-kubernetes-int-or-string"?: boolean;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  /** The name of the Kubernetes type that this schema describes. It is left out of the CRD. */
  title?: string;
}

const intOrString = z.union([z.int(), z.string()]).meta({ "x-kubernetes-int-or-string": true });

function shapeOf({ properties = {}, required = [] }: OpenApi): Record<string, z.ZodType> {
  const entries = Object.entries(properties).map(([name, property]) => {
    // Each field is converted lazily, since a PodSpec has a thousand fields and most manifests use none of
    // them.
    const schema = z.lazy(() => toZod(property));
    return [name, required.includes(name) ? schema : schema.optional()] as const;
  });
  return Object.fromEntries(entries);
}

function toZod(schema: OpenApi): z.ZodType {
  switch (schema.type) {
    case "quantity":
      return quantity;
    case "int-or-string":
      return intOrString;
    case "integer":
      return z.int().meta({ format: schema.format });
    case "boolean":
      return z.boolean();
    case "array":
      return z.array(toZod(schema.items ?? {}));
    case "object":
      return typeof schema.additionalProperties === "object"
        ? z.record(z.string(), toZod(schema.additionalProperties))
        : z.strictObject(shapeOf(schema));
    default:
      return z.string();
  }
}

export function coreSchema(name: keyof typeof schemas): OpenApi {
  return schemas[name];
}

/** The fields of a core/v1 type, for a schema that has them inline. */
export function coreFields(name: keyof typeof schemas): Record<string, z.ZodType> {
  return shapeOf(schemas[name]);
}

/** A core/v1 type, as the API server describes it, with any fields of our own. */
export function coreType<T>(name: keyof typeof schemas, extra: z.ZodRawShape = {}): z.ZodType<T, T> {
  const schema: z.ZodType = z.strictObject({ ...coreFields(name), ...extra }).meta({ title: name });
  return schema as z.ZodType<T, T>;
}
