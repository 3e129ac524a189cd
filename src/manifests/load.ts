import type { Metadata, Unstructured } from "../kube/objects.ts";
import { describeProblem, type Problem } from "../schema/rules.ts";
import { InputError } from "../terminal/errors.ts";
import { printStderr } from "../terminal/terminal.ts";
import { type CheckedObject, checkObject } from "./check.ts";
import type { Checker } from "./checker.ts";
import { checkerFor, groupIn } from "./checker.ts";
import { type Diagnostic, type Manifest, parseSource } from "./documents.ts";
import type { Source } from "./sources.ts";

export interface LoadedObject {
  /** The object to send to a cluster. It is as written, but without the fields that the API server sets. */
  object: Unstructured & { apiVersion: string; kind: string };
  place: string;
  /** The parsed object, if it is of a kind that Muster serves. */
  checked?: CheckedObject;
}

const serverFields = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
];

/**
 * Makes a deep copy without null fields, which the API server treats as absent. YAML aliases share nothing in
 * the copy.
 */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, child]) => (child === null ? [] : [[key, withoutNulls(child)]])),
  );
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * Finds an object's conflicts with `--namespace` and with earlier objects of the same file. It adds the
 * object to `seen`.
 */
function findConflicts(
  { object }: LoadedObject,
  seen: Set<string>,
  namespace: string | undefined,
): Problem[] {
  const { name, namespace: own }: Partial<Metadata> = isMap(object.metadata) ? object.metadata : {};
  if (namespace && own && own !== namespace)
    return [{ path: ["metadata", "namespace"], message: `is ${own}, but --namespace is ${namespace}` }];
  const key = [groupIn(object.apiVersion), object.kind, own || namespace, name].join("/");
  const isRepeat = !!name && seen.has(key);
  seen.add(key);
  return isRepeat
    ? [{ path: ["metadata", "name"], message: `the ${object.kind} ${name} is given twice` }]
    : [];
}

function check(
  checkers: Checker[],
  manifest: Manifest,
): { loaded?: LoadedObject; errors: Problem[]; warnings?: Problem[] } {
  const object = withoutNulls(manifest.value);
  if (!isMap(object)) return { errors: [{ path: [], message: "is not a Kubernetes object" }] };
  const missing = ["apiVersion", "kind"].filter((field) => typeof object[field] !== "string");
  if (missing.length > 0)
    return { errors: missing.map((field) => ({ path: [field], message: "is required" })) };
  delete object.status;
  if (isMap(object.metadata)) for (const field of serverFields) delete object.metadata[field];
  const loaded = { object: object as LoadedObject["object"], place: manifest.placeOf([]) };
  const checker = checkerFor(checkers, loaded.object.apiVersion, loaded.object.kind);
  if (!checker) return { loaded, errors: [] };
  const { checked, ...problems } = checkObject(checker, object, manifest);
  return { loaded: { ...loaded, checked }, ...problems };
}

/** Parses and checks the sources. Returns the objects that have no error, and all errors and warnings. */
export function examine(
  checkers: Checker[],
  sources: Source[],
  namespace?: string,
): { objects: LoadedObject[]; diagnostics: Diagnostic[] } {
  const objects: LoadedObject[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const source of sources) {
    const parsed = parseSource(source);
    // Duplicates are looked for only within a file, since separate files may be alternatives, as in a folder
    // of examples.
    const seen = new Set<string>();
    diagnostics.push(...parsed.diagnostics);
    for (const manifest of parsed.manifests) {
      const { loaded, errors, warnings = [] } = check(checkers, manifest);
      if (loaded) errors.push(...findConflicts(loaded, seen, namespace));
      const add = (severity: Diagnostic["severity"], problem: Problem): number =>
        diagnostics.push({
          place: manifest.placeOf(problem.path),
          severity,
          message: describeProblem(problem),
        });
      for (const problem of errors) add("error", problem);
      for (const problem of warnings) add("warning", problem);
      if (loaded && errors.length === 0) objects.push(loaded);
    }
  }
  return { objects, diagnostics };
}

/**
 * Returns the objects in the sources. It prints every warning and error, and then throws if there was an
 * error.
 */
export function load(checkers: Checker[], sources: Source[], namespace?: string): LoadedObject[] {
  const { objects, diagnostics } = examine(checkers, sources, namespace);
  for (const { place, severity, message } of diagnostics) printStderr(`${place}: ${severity}: ${message}`);
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  if (errors > 0) throw new InputError(`${errors} ${errors === 1 ? "error" : "errors"} in the input`);
  if (objects.length === 0)
    throw new InputError(`${sources.map(({ name }) => name).join(", ")}: holds no object`);
  return objects;
}
