// Refreshes src/schema/core-schemas.json from a cluster's own description of its types:
//   kubectl get --raw /openapi/v3/api/v1 | node scripts/run.js scripts/core-schemas.ts
import { writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";

interface Schema {
  $ref?: string;
  allOf?: Schema[];
  type?: string;
  format?: string;
  required?: string[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
}

const { components } = (await json(process.stdin)) as { components: { schemas: Record<string, Schema> } };
const { schemas } = components;

/** Replaces each reference with the schema that it names, and keeps only the keywords that a CRD needs. */
function inline(schema: Schema): Schema {
  const reference = (schema.allOf?.[0] ?? schema).$ref?.split("/").at(-1);
  if (reference?.endsWith(".Quantity")) return { type: "quantity" };
  if (reference?.endsWith(".IntOrString")) return { type: "int-or-string" };
  if (reference) return inline(schemas[reference]!);
  const { type, format, required, items, properties, additionalProperties } = schema;
  return {
    type,
    format,
    required,
    items: items && inline(items),
    additionalProperties: additionalProperties && inline(additionalProperties),
    properties:
      properties &&
      Object.fromEntries(Object.entries(properties).map(([name, child]) => [name, inline(child)])),
  };
}

// A pod template is merged over a whole pod, so it need not name any container.
const lines = ["PodSecurityContext", "PodSpec", "ResourceRequirements", "SecurityContext"].map(
  (name) =>
    `"${name}": ${JSON.stringify({ ...inline(schemas[`io.k8s.api.core.v1.${name}`]!), required: undefined })}`,
);
writeFileSync("src/schema/core-schemas.json", `{\n${lines.join(",\n")}\n}\n`);
