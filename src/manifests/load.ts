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
  /** What to send to a cluster: as written, without what a server adds. */
  object: Unstructured & { apiVersion: string; kind: string };
  place: string;
  /** Set if it is of a kind that Muster serves. */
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

/** A copy in which aliases share nothing, and in which a null field is absent, as the server takes it. */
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

/** What is wrong with an object only in view of the command line and the objects before it. */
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

/** Parses and checks the sources. It gives the objects that have no error, and everything that was found. */
export function examine(
  checkers: Checker[],
  sources: Source[],
  namespace?: string,
): { objects: LoadedObject[]; diagnostics: Diagnostic[] } {
  const objects: LoadedObject[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const source of sources) {
    const parsed = parseSource(source);
    // Separate files may be alternatives to each other, as in a folder of examples.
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

/** The objects in the sources. It prints every warning and error, and then throws if there was an error. */
export function load(checkers: Checker[], sources: Source[], namespace?: string): LoadedObject[] {
  const { objects, diagnostics } = examine(checkers, sources, namespace);
  for (const { place, severity, message } of diagnostics) printStderr(`${place}: ${severity}: ${message}`);
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  if (errors > 0) throw new InputError(`${errors} ${errors === 1 ? "error" : "errors"} in the input`);
  if (objects.length === 0)
    throw new InputError(`${sources.map(({ name }) => name).join(", ")}: holds no object`);
  return objects;
}
