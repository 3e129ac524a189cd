import type { PodSpec } from "../../../kube/objects.ts";
import { coreSchema, type OpenApi } from "../../../schema/core.ts";

type Node = Record<string, unknown>;

/** The names of embedded Go structs. A path may include them, but in JSON their fields are inline. */
const embedded = ["PodSpec", "VolumeSource", "ProbeHandler", "LocalObjectReference"];

function converted({ type }: OpenApi, value: string): unknown {
  const isWhole = /^[-+]?\d{1,15}$/.test(value);
  if (type === "integer" && !isWhole) throw new Error(`needs a whole number, not "${value}"`);
  if (isWhole && (type === "integer" || type === "int-or-string")) return Number(value);
  if (type === "object" || type === "array") throw new Error("is a map or a list, not a single value");
  if (type !== "boolean") return value;
  if (!/^([01tf]|true|false)$/i.test(value)) throw new Error(`needs true or false, not "${value}"`);
  return /^[1t]/i.test(value);
}

function assign(node: Node, schema: OpenApi, [step = "", ...rest]: string[], value: string): void {
  // A map's key may have dots in it.
  if (typeof schema.additionalProperties === "object") {
    Object.defineProperty(node, [step, ...rest].join("."), {
      value: converted(schema.additionalProperties, value),
      enumerable: true,
      writable: true,
    });
    return;
  }
  if (embedded.includes(step)) return assign(node, schema, rest, value);
  const key = schema.items
    ? Object.keys(node).find((index) => index === step)
    : Object.keys(schema.properties ?? {}).find((name) => name.toLowerCase() === step.toLowerCase());
  const child = key === undefined ? undefined : (schema.items ?? schema.properties?.[key]);
  if (key === undefined || !child) throw new Error(`has no ${schema.items ? "entry" : "field"} "${step}"`);
  if (rest.length === 0) node[key] = converted(child, value);
  else assign((node[key] ??= child.items ? [] : {}) as Node, child, rest, value);
}

/**
 * Sets the field at a dotted path of Go field names and list indexes. It throws if the path or the value does
 * not fit a PodSpec.
 */
export function setField(spec: PodSpec, path: string, value: string): void {
  assign(spec, coreSchema("PodSpec"), path.split("."), value);
}
