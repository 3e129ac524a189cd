import * as z from "zod";
import { dnsLabel, emptyOr, labelMap, textMap } from "../../api/fields.ts";
import { creationRules } from "../../api/minicluster/creation-rules.ts";
import { type MiniCluster, miniClusters, spec } from "../../api/minicluster/kind.ts";
import { warningsFor } from "../../api/minicluster/warnings.ts";
import { broken, type Problem } from "../../api/rules.ts";
import type { Manifest } from "./documents.ts";
import { unknownField } from "./suggest.ts";

type Fields = Record<string | number, unknown>;

const manifestSchema = z.strictObject({
  apiVersion: z.literal(miniClusters.apiVersion),
  kind: z.literal(miniClusters.kind),
  metadata: z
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
    .refine(({ name, generateName }) => name || generateName, { path: ["name"], message: "is required" }),
  spec,
});

const typeNames: Record<string, string> = {
  string: "text",
  int: "a whole number",
  number: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
};

function shown(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  return typeof value === "object" ? "a map" : String(JSON.stringify(value)).slice(0, 60);
}

/** Our words for the issues whose schema has none of its own. */
function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required";
  const unit = issue.origin === "string" ? " characters long" : issue.origin === "array" ? " entries" : "";
  const verb = issue.origin === "array" ? "have" : "be";
  switch (issue.code) {
    case "invalid_type":
      return `must be ${typeNames[issue.expected] ?? issue.expected}, not ${shown(issue.input)}`;
    case "invalid_value":
      return `must be ${issue.values.filter(Boolean).map(String).join(" or ")}, not ${shown(issue.input)}`;
    case "too_small":
      return issue.origin === "array" ? "must not be empty" : `must be at least ${issue.minimum}${unit}`;
    case "too_big":
      return `must ${verb} at most ${issue.maximum}${unit}`;
    default:
      return undefined;
  }
}

/** Turns each number or boolean that stands where text belongs into the text that was written. */
function coerce(object: Fields, issues: z.core.$ZodIssue[], manifest: Manifest): boolean {
  let changed = false;
  for (const issue of issues) {
    if (issue.code !== "invalid_union" && !(issue.code === "invalid_type" && issue.expected === "string"))
      continue;
    const path = issue.path as Problem["path"];
    const parent = path.slice(0, -1).reduce((node, step) => node[step] as Fields, object);
    const field = path.at(-1) ?? "";
    const value = parent[field];
    if (typeof value !== "number" && typeof value !== "boolean") continue;
    parent[field] = manifest.sourceOf(path) ?? String(value);
    changed = true;
  }
  return changed;
}

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path as Problem["path"];
  if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
  return issue.keys.map((key) => ({
    path: [...path, key],
    message: unknownField(manifestSchema, path, key),
  }));
}

/** Checks a MiniCluster as the API server would on create. `object` is corrected in place. */
export function checkMiniCluster(
  object: Fields,
  manifest: Manifest,
): { cluster?: MiniCluster; errors: Problem[]; warnings: Problem[] } {
  let parsed = manifestSchema.safeParse(object, { error: wording });
  if (parsed.error && coerce(object, parsed.error.issues, manifest))
    parsed = manifestSchema.safeParse(object, { error: wording });
  if (!parsed.success) return { errors: parsed.error.issues.flatMap(problemsOf), warnings: [] };
  const { metadata } = parsed.data;
  // The server adds five characters to a generated name.
  const name = metadata.name || `${metadata.generateName?.slice(0, 58)}xxxxx`;
  const cluster = { ...parsed.data, metadata: { ...metadata, name } };
  return { cluster, errors: broken(creationRules, cluster), warnings: warningsFor(cluster.spec, name) };
}
