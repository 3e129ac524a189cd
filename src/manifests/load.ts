import type { Metadata, Unstructured } from "../kube/objects.ts";
import { describeProblem, type Problem } from "../schema/rules.ts";
import { InputError } from "../terminal/errors.ts";
import { printStderr } from "../terminal/terminal.ts";
import { checkObject, type Ours } from "./check.ts";
import type { Checker } from "./checker.ts";
import { checkerFor, groupIn } from "./checker.ts";
import { type Diagnostic, type Manifest, parseSource } from "./documents.ts";
import type { Source } from "./sources.ts";

export interface Loaded {
  /** What to send to a cluster: as written, without what a server adds. */
  object: Unstructured & { apiVersion: string; kind: string };
  place: string;
  /** Set if it is of a kind that Muster serves. */
  ours?: Ours;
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
function plain(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, child]) => (child === null ? [] : [[key, plain(child)]])),
  );
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** What is wrong with an object only in view of the command line and the objects before it. */
function clashes({ object }: Loaded, seen: Set<string>, namespace: string | undefined): Problem[] {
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
): { loaded?: Loaded; errors: Problem[]; warnings?: Problem[] } {
  const object = plain(manifest.value);
  if (!isMap(object)) return { errors: [{ path: [], message: "is not a Kubernetes object" }] };
  const missing = ["apiVersion", "kind"].filter((field) => typeof object[field] !== "string");
  if (missing.length > 0)
    return { errors: missing.map((field) => ({ path: [field], message: "is required" })) };
  delete object.status;
  if (isMap(object.metadata)) for (const field of serverFields) delete object.metadata[field];
  const loaded = { object: object as Loaded["object"], place: manifest.placeOf([]) };
  const checker = checkerFor(checkers, loaded.object.apiVersion, loaded.object.kind);
  if (!checker) return { loaded, errors: [] };
  const { ours, ...problems } = checkObject(checker, object, manifest);
  return { loaded: { ...loaded, ours }, ...problems };
}

/** Parses and checks the sources. It gives the objects that have no error, and everything that was found. */
export function examine(
  checkers: Checker[],
  sources: Source[],
  namespace?: string,
): { objects: Loaded[]; diagnostics: Diagnostic[] } {
  const objects: Loaded[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const source of sources) {
    const parsed = parseSource(source);
    // Separate files may be alternatives to each other, as in a folder of examples.
    const seen = new Set<string>();
    diagnostics.push(...parsed.diagnostics);
    for (const manifest of parsed.manifests) {
      const { loaded, errors, warnings = [] } = check(checkers, manifest);
      if (loaded) errors.push(...clashes(loaded, seen, namespace));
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
export function load(checkers: Checker[], sources: Source[], namespace?: string): Loaded[] {
  const { objects, diagnostics } = examine(checkers, sources, namespace);
  for (const { place, severity, message } of diagnostics) printStderr(`${place}: ${severity}: ${message}`);
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  if (errors > 0) throw new InputError(`${errors} ${errors === 1 ? "error" : "errors"} in the input`);
  if (objects.length === 0)
    throw new InputError(`${sources.map(({ name }) => name).join(", ")}: holds no object`);
  return objects;
}
