import * as z from "zod";
import type { KubeObject } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { dnsLabel, emptyOr, labelMap, textMap } from "../schema/fields.ts";
import { describeProblem, type Problem } from "../schema/rules.ts";
import type { Checker, Translation } from "./checker.ts";
import type { Manifest } from "./documents.ts";
import { restoreUntyped } from "./scalars.ts";
import { unknownField } from "./suggest.ts";

type Fields = Record<string | number, unknown>;

/** An object of one of Muster's kinds that has passed its schema. */
export interface CheckedObject {
  resource: Resource;
  /** The object with its defaults filled in. It has a placeholder name if the server is to generate one. */
  parsed: KubeObject & { spec: unknown };
}

const metadataSchema = z
  .strictObject({
    name: z.string().optional(),
    generateName: z.string().optional(),
    namespace: emptyOr(dnsLabel, "lower-case letters, digits and dashes", 63),
    labels: labelMap(""),
    annotations: textMap(""),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z
      .array(z.looseObject({ apiVersion: z.string(), kind: z.string(), name: z.string(), uid: z.string() }))
      .optional(),
  })
  .refine(({ name, generateName }) => name || generateName, { path: ["name"], message: "is required" });

const typeNames: Record<string, string> = {
  string: "text",
  int: "a whole number",
  number: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
};

function describeValue(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  return typeof value === "object" ? "a map" : String(JSON.stringify(value)).slice(0, 60);
}

/** The message for a zod issue whose schema gives no message of its own. */
function defaultMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required";
  const unit = issue.origin === "string" ? " characters long" : issue.origin === "array" ? " entries" : "";
  const verb = issue.origin === "array" ? "have" : "be";
  switch (issue.code) {
    case "invalid_type":
      return `must be ${typeNames[issue.expected] ?? issue.expected}, not ${describeValue(issue.input)}`;
    case "invalid_value":
      return `must be ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(issue.values.filter(Boolean).map(String))}, not ${describeValue(issue.input)}`;
    case "too_small":
      return issue.origin === "array" ? "must not be empty" : `must be at least ${issue.minimum}${unit}`;
    case "too_big":
      return `must ${verb} at most ${issue.maximum}${unit}`;
    default:
      return undefined;
  }
}

/** The value that was plainly meant where a scalar has the wrong type: its text as written, or the number or boolean in quotes. */
function meantValue(
  issue: z.core.$ZodIssue,
  value: unknown,
  manifest: Manifest,
): string | number | boolean | undefined {
  const expected = issue.code === "invalid_type" ? issue.expected : "string";
  if (expected === "string" && (typeof value === "number" || typeof value === "boolean"))
    return manifest.sourceOf(issue.path as Problem["path"]) ?? String(value);
  if (typeof value !== "string") return undefined;
  // A leading zero is left alone, since YAML would read that number as octal.
  if (expected === "number" && /^(0|-?[1-9]\d{0,14})$/.test(value)) return Number(value);
  return expected === "boolean" && /^(true|false)$/.test(value) ? value === "true" : undefined;
}

/** Corrects the scalars that lack quotes or have needless ones. Returns a problem for each, since kubectl refuses them. */
function correctQuotes(object: Fields, issues: z.core.$ZodIssue[], manifest: Manifest): Problem[] {
  const mistyped = issues.filter(({ code }) => code === "invalid_type" || code === "invalid_union");
  return mistyped.flatMap((issue) => {
    const path = issue.path as Problem["path"];
    const parent = path.slice(0, -1).reduce((node, step) => node[step] as Fields, object);
    const field = path.at(-1) ?? "";
    const meant = meantValue(issue, parent[field], manifest);
    if (meant === undefined) return [];
    parent[field] = meant;
    const remedy = typeof meant === "string" ? "needs quotes" : "must have no quotes";
    return [{ path, message: `${remedy} for kubectl, although \`muster run\` takes it as it is` }];
  });
}

function problemsOf({ formerFields = {} }: Checker, schema: z.ZodType, issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path as Problem["path"];
  if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
  return issue.keys.map((key) => ({
    path: [...path, key],
    message: Object.hasOwn(formerFields, key)
      ? `unknown field; ${formerFields[key]}`
      : unknownField(schema, path, key),
  }));
}

/**
 * Checks an object as the API server would on create, and as its controller would. Missing and needless
 * quotes are corrected in place, and are listed in `corrections`.
 */
export function checkObject(
  checker: Checker,
  object: Fields,
  manifest: Manifest,
): { checked?: CheckedObject; errors: Problem[]; warnings?: Problem[]; corrections?: Problem[] } {
  const { resource, spec } = checker;
  const envelope = { apiVersion: z.literal(resource.apiVersion), kind: z.literal(resource.kind) };
  const schema = z.strictObject({ ...envelope, metadata: metadataSchema, spec });
  const untyped = restoreUntyped(checker, object, manifest);
  let result = schema.safeParse(object, { error: defaultMessage });
  const corrections = correctQuotes(object, result.error?.issues ?? [], manifest);
  if (corrections.length > 0) result = schema.safeParse(object, { error: defaultMessage });
  if (!result.success)
    return { errors: result.error.issues.flatMap((issue) => problemsOf(checker, schema, issue)) };
  const { metadata } = result.data;
  // The server adds five characters to a generated name.
  const name = metadata.name || `${metadata.generateName?.slice(0, 58)}xxxxx`;
  const parsed = { ...result.data, metadata: { ...metadata, name } };
  const { errors, warnings = [] } = checker.inspect(parsed);
  return {
    checked: { resource, parsed },
    errors,
    warnings: [...untyped.warnings, ...warnings],
    corrections: [...untyped.corrections, ...corrections],
  };
}

/** The paths, from the object's root, of the fields in a spec that its kind does not have. */
export function unknownFieldsOf(checker: Checker, spec: unknown): Problem["path"][] {
  return (checker.spec.safeParse(spec).error?.issues ?? []).flatMap((issue) =>
    issue.code === "unrecognized_keys"
      ? issue.keys.map((key) => ["spec", ...(issue.path as Problem["path"]), key])
      : [],
  );
}

/**
 * Checks the object that a translation has made. Only its metadata is where the original had it, so any other problem
 * is put at the start of the original, with the field that it is about in the message.
 */
export function checkTranslation(
  checker: Checker,
  { object, errors, warnings = [] }: Translation,
  manifest: Manifest,
): ReturnType<typeof checkObject> {
  if (!object) return { errors, warnings };
  const result = checkObject(checker, object, { ...manifest, sourceOf: () => undefined });
  const inOriginal = (problem: Problem): Problem =>
    problem.path[0] === "metadata"
      ? problem
      : { path: [], message: `as a ${checker.resource.kind}, ${describeProblem(problem)}` };
  return {
    checked: result.checked,
    errors: result.errors.map(inOriginal),
    warnings: [...warnings, ...(result.warnings ?? []).map(inOriginal)],
  };
}
