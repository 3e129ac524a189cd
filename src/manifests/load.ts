import type { Metadata, Unstructured } from "../kube/objects.ts";
import { describeProblem, type Problem } from "../schema/rules.ts";
import { InputError } from "../terminal/errors.ts";
import { counted } from "../terminal/meter.ts";
import { printStderr } from "../terminal/terminal.ts";
import { type CheckedObject, checkObject, checkTranslation } from "./check.ts";
import type { Checker, Neighbour } from "./checker.ts";
import { checkerFor, groupIn } from "./checker.ts";
import { type Diagnostic, type Manifest, parseSource } from "./documents.ts";
import { restoreIntegers } from "./scalars.ts";
import type { Source } from "./sources.ts";

export interface LoadedObject {
  /** The object to send to a cluster. It is as written or translated, but without the fields that the API server sets. */
  object: Unstructured & { apiVersion: string; kind: string };
  place: string;
  /** The parsed object, if it is of a kind that Muster serves. */
  checked?: CheckedObject;
  /** The file that it came from, and the place of each of its fields there. */
  origin?: { source: string; placeOf: Manifest["placeOf"] };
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

/** A copy of an object without its status, its null fields and what the API server sets. It is unset for other values. */
export function asWritten(value: unknown): Record<string, unknown> | undefined {
  const object = withoutNulls(value);
  if (!isMap(object)) return undefined;
  delete object.status;
  if (isMap(object.metadata)) for (const field of serverFields) delete object.metadata[field];
  return object;
}

function check(
  checkers: Checker[],
  manifest: Manifest,
): { loaded?: LoadedObject; errors: Problem[]; warnings?: Problem[]; corrections?: Problem[] } {
  const object = asWritten(manifest.value);
  if (!object) return { errors: [{ path: [], message: "is not a Kubernetes object" }] };
  const missing = ["apiVersion", "kind"].filter((field) => typeof object[field] !== "string");
  if (missing.length > 0)
    return { errors: missing.map((field) => ({ path: [field], message: "is required" })) };
  const loaded = { object: object as LoadedObject["object"], place: manifest.placeOf([]) };
  for (const target of checkers) {
    const translation = target.translate?.(object, manifest);
    if (!translation) continue;
    const { checked, ...problems } = checkTranslation(target, translation, manifest);
    const translated = translation.object as LoadedObject["object"] | undefined;
    return { loaded: translated && { ...loaded, object: translated, checked }, ...problems };
  }
  const checker = checkerFor(checkers, loaded.object.apiVersion, loaded.object.kind);
  if (!checker) {
    restoreIntegers(object, manifest);
    return { loaded, errors: [] };
  }
  if (checker.formerVersions?.includes(loaded.object.apiVersion)) {
    const message = `is an earlier version; \`muster convert FILE\` prints this manifest as ${checker.resource.apiVersion}`;
    return { errors: [{ path: ["apiVersion"], message }] };
  }
  const { checked, ...problems } = checkObject(checker, object, manifest);
  return { loaded: { ...loaded, checked }, ...problems };
}

export interface LoadOptions {
  /** The value of `--namespace`. */
  namespace?: string;
  /** Whether to warn about what Muster corrects as it reads, but kubectl would refuse, and about objects that the input lacks. */
  warnForKubectl?: boolean;
}

interface Examined {
  objects: LoadedObject[];
  diagnostics: Diagnostic[];
}

function countErrors({ diagnostics }: Examined): number {
  return diagnostics.filter(({ severity }) => severity === "error").length;
}

function examineSource(
  checkers: Checker[],
  source: Source,
  { namespace, warnForKubectl }: LoadOptions,
): Examined {
  const { manifests, diagnostics } = parseSource(source);
  const objects: LoadedObject[] = [];
  // Duplicates are looked for only within a file, since separate files may be alternatives, as in a folder of examples.
  const seen = new Set<string>();
  for (const manifest of manifests) {
    const { loaded, errors, warnings = [], corrections = [] } = check(checkers, manifest);
    if (loaded) errors.push(...findConflicts(loaded, seen, namespace));
    const add = (severity: Diagnostic["severity"], problem: Problem): number =>
      diagnostics.push({
        place: manifest.placeOf(problem.path),
        severity,
        message: describeProblem(problem),
      });
    for (const problem of errors) add("error", problem);
    for (const problem of [...warnings, ...(warnForKubectl ? corrections : [])]) add("warning", problem);
    if (loaded && errors.length === 0)
      objects.push({ ...loaded, origin: { source: source.name, placeOf: manifest.placeOf } });
  }
  return { objects, diagnostics };
}

/** The spaces that YAML does not take for spaces, as in text that was pasted from a web page or a word processor. */
const unusualSpace = /(?! )\p{Zs}/gu;

/** If a source has fewer errors with ordinary spaces in place of unusual ones, this names the first of those instead. */
function blameUnusualSpace(
  source: Source,
  examined: Examined,
  examineAgain: (source: Source) => Examined,
): Examined {
  // A large text is unlikely to have been pasted, and parsing it again would double the memory that it takes.
  if (countErrors(examined) === 0 || source.text.length > 256 * 1024 || source.text.search(unusualSpace) < 0)
    return examined;
  const repaired = examineAgain({ ...source, text: source.text.replace(unusualSpace, " ") });
  if (countErrors(repaired) >= countErrors(examined)) return examined;
  // An unusual space in a comment or within a value does no harm, so a space where YAML expects a space is named first.
  const harmful = /(?<=^ {0,200}|[-:])(?! )\p{Zs}/mu.exec(source.text)?.index;
  const offset = harmful ?? source.text.search(unusualSpace);
  const lines = source.text.slice(0, offset + 1).split("\n");
  const code = source.text.charCodeAt(offset).toString(16).toUpperCase().padStart(4, "0");
  const message = `has ${code === "00A0" ? "a no-break space" : "an unusual space"} (U+${code}), which YAML does not read as a space; replace each with an ordinary one`;
  const place = `${source.name}:${lines.length}:${lines.at(-1)?.length}`;
  return { objects: [], diagnostics: [{ place, severity: "error", message }] };
}

/** The checked objects that will share a namespace with this one. */
export function neighboursOf({ origin, object }: LoadedObject, all: LoadedObject[]): Neighbour[] {
  const { namespace } = object.metadata;
  const isNear = (other: LoadedObject): number => Number(other.origin?.source === origin?.source);
  return all
    .toSorted((a, b) => isNear(b) - isNear(a))
    .flatMap(({ checked }) => checked?.parsed ?? [])
    .filter(({ metadata }) => !namespace || (metadata.namespace || namespace) === namespace);
}

function examineAmong(checkers: Checker[], loaded: LoadedObject, all: LoadedObject[]): Diagnostic[] {
  const { checked, origin } = loaded;
  const checker = checkers.find(({ resource }) => resource === checked?.resource);
  if (!checked || !origin || !checker?.inspectAmong) return [];
  const { errors, warnings = [] } = checker.inspectAmong(checked.parsed, neighboursOf(loaded, all));
  return [...errors, ...warnings].map((problem, index) => ({
    place: origin.placeOf(problem.path),
    severity: index < errors.length ? "error" : "warning",
    message: describeProblem(problem),
  }));
}

/** Parses and checks the sources. Returns the objects that have no error of their own, and all errors and warnings. */
export function examine(checkers: Checker[], sources: Source[], options: LoadOptions = {}): Examined {
  const examineOne = (source: Source): Examined => examineSource(checkers, source, options);
  const all = sources.map((source) => blameUnusualSpace(source, examineOne(source), examineOne));
  const objects = all.flatMap(({ objects }) => objects);
  const among = objects
    .flatMap((loaded) => examineAmong(checkers, loaded, objects))
    .filter(({ severity }) => severity === "error" || options.warnForKubectl);
  return { objects, diagnostics: [...all.flatMap(({ diagnostics }) => diagnostics), ...among] };
}

const maximumPrinted = 1000;

/**
 * Returns the objects in the sources. It prints the warnings and the errors, and then throws if there was an
 * error.
 */
export function load(checkers: Checker[], sources: Source[], options?: LoadOptions): LoadedObject[] {
  const { objects, diagnostics } = examine(checkers, sources, options);
  for (const severity of ["warning", "error"]) {
    const all = diagnostics.filter((each) => each.severity === severity);
    for (const { place, message } of all.slice(0, maximumPrinted))
      printStderr(`${place}: ${severity}: ${message}`);
    if (all.length > maximumPrinted)
      printStderr(`and ${counted(all.length - maximumPrinted, `more ${severity}`)}`);
  }
  const errors = countErrors({ objects, diagnostics });
  if (errors > 0) throw new InputError(`${errors} ${errors === 1 ? "error" : "errors"} in the input`);
  if (objects.length === 0)
    throw new InputError(`${sources.map(({ name }) => name).join(", ")}: holds no object`);
  return objects;
}
