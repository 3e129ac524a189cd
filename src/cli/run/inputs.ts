import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { kinds } from "../../kinds.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { formatJson } from "../../kube/json.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { configMaps, type Resource, secrets } from "../../kube/resources.ts";
import { objectName } from "../../schema/fields.ts";
import { addressOf, hasFinished, type Stored } from "../../terminal/view.ts";
import { mentionsIn, namesUnder } from "./references.ts";

/**
 * The inputs of a piece of work are the objects given beside it, and the ConfigMaps and Templates that it names. `run`
 * notes their digests on the work, so that a later `run` can tell whether that work was started with the present
 * inputs.
 */

const inputsAnnotation = "muster/inputs";
const absent = "absent";
const configMapKeys = /^configMap(Name|Ref|KeyRef)?$/;

/** An object from the files that `run` was given. */
export interface Given {
  kind: Resource;
  object: KubeObject;
  /** Whether it is of one of Muster's kinds, and is run. */
  isWork: boolean;
  /** The object of that name that the cluster had before. */
  earlier?: KubeObject;
  /** The object as the API server returned it, from a dry run or from the real request. */
  accepted?: KubeObject;
}

interface Input {
  address: string;
  digest: string;
  /** Set if `digest` is the object's version, and says nothing of its content. */
  isVersioned?: boolean;
  /** Whether applying the input creates or changes it. */
  change?: "created" | "edited";
  /** The input's name, if it is a Template. */
  template?: string;
}

type Work = Stored & { spec?: Record<string, unknown>; status?: { templates?: Record<string, unknown> } };

function specOf(object: Work | undefined): Record<string, unknown> | undefined {
  return object?.spec;
}

function contentOf(object: object | undefined): object {
  return { ...object, apiVersion: undefined, kind: undefined, metadata: undefined, status: undefined };
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (typeof value !== "object" || !value) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, child]) => [key, withSortedKeys(child)]));
}

function digestOf(object: object | undefined): string {
  if (!object) return absent;
  const text = formatJson(withSortedKeys(contentOf(object)));
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

function isOf(kind: Resource, { apiVersion, kind: name }: Resource): boolean {
  return kind.apiVersion === apiVersion && kind.kind === name;
}

function isTemplate(resource: Resource): boolean {
  return kinds.some(({ api, referenceKeys }) => referenceKeys && isOf(resource, api.resource));
}

function inputOf({ kind, object, earlier, accepted = object }: Given): Input {
  const isEdited = !isDeepStrictEqual(contentOf(earlier), contentOf(accepted));
  const input: Omit<Input, "digest"> = {
    address: addressOf(kind, object),
    change: earlier ? (isEdited ? "edited" : undefined) : "created",
  };
  // Whoever may read the work could guess a password from its digest, so a Secret is known by its version.
  if (isOf(kind, secrets))
    return { ...input, isVersioned: true, digest: accepted.metadata.resourceVersion ?? "new" };
  // Controllers fill in parts of other kinds, as they do a claim's volume, so the digest of those kinds is taken from
  // the manifest.
  return { ...input, digest: digestOf(isOf(kind, configMaps) || isTemplate(kind) ? accepted : object) };
}

/** Finds an input by name, among the given objects or else in the cluster. */
async function lookUp(
  { client, all, namespace }: { client: Client; all: Given[]; namespace: string | undefined },
  kind: Resource,
  name: string,
): Promise<Input & { spec?: unknown }> {
  const template = isTemplate(kind) ? name : undefined;
  const given = all.find(
    ({ kind: own, object: { metadata } }) =>
      isOf(own, kind) && metadata.name === name && metadata.namespace === namespace,
  );
  if (given) return { ...inputOf(given), template, spec: specOf(given.object) };
  const found = objectName.test(name)
    ? await client.get(kind, { namespace, name }).catch(ignoring(403))
    : undefined;
  const address = addressOf(kind, { metadata: { name } });
  return { address, digest: digestOf(found), template, spec: specOf(found) };
}

/** Whether an object is there for other work to use, as a Service is. */
function isSupport({ kind, isWork }: Given): boolean {
  return !isWork || kinds.some(({ api, isSupporting }) => api.resource === kind && isSupporting);
}

/** The inputs of one piece of work. An object that only other work names is that work's input alone. */
export async function inputsOf(client: Client, work: Given, all: Given[]): Promise<Input[]> {
  const place = { client, all, namespace: work.object.metadata.namespace };
  const lookUpAll = (kind: Resource, names: string[]): ReturnType<typeof lookUp>[] =>
    names.map((name) => lookUp(place, kind, name));
  const templatesNamedIn = (specs: unknown): ReturnType<typeof lookUp>[] =>
    kinds.flatMap(({ api, referenceKeys }) =>
      referenceKeys ? lookUpAll(api.resource, namesUnder(referenceKeys, specs)) : [],
    );
  const spec = specOf(work.object);
  const used = await Promise.all(templatesNamedIn(spec));
  const agents = await Promise.all(templatesNamedIn(used.map((each) => each.spec)));
  const specs = [spec, ...[...used, ...agents].map((each) => each.spec)];
  const named = await Promise.all(lookUpAll(configMaps, namesUnder(configMapKeys, specs)));
  const support = all.filter(
    (other) =>
      (!other.isWork || (isSupport(other) && !isSupport(work))) &&
      other.object.metadata.name &&
      other.kind.kind !== "Namespace" &&
      !isTemplate(other.kind),
  );
  if (support.length === 0) return [...used, ...agents, ...named];
  const isOwn = mentionsIn([specs, support.map(({ object }) => specOf(object))]);
  const isOthers = mentionsIn(all.map(({ object }) => specOf(object)));
  const beside = support.filter(({ object }) => isOwn(object) || !isOthers(object));
  return [...used, ...agents, ...named, ...beside.map(inputOf)];
}

/** The annotation that records a piece of work's inputs. It is unset if there are none. */
export function recordOf(inputs: Input[]): Record<string, string> | undefined {
  const pairs = new Set(inputs.map(({ address, digest }) => `${address}=${digest}`));
  return pairs.size > 0 ? { [inputsAnnotation]: [...pairs].sort().join() } : undefined;
}

function hasChanged({ address, digest, change, template, isVersioned }: Input, work: Work): boolean {
  // An input that has been deleted since does not make the outcome out of date.
  if (digest === absent) return false;
  // A Scenario, a Cluster or a Cascade keeps its Templates, and resuming reads them again.
  const kept = work.status?.templates;
  if (template && kept)
    return digest !== digestOf(Object.hasOwn(kept, template) ? { spec: kept[template] } : undefined);
  // Objects of two API groups or namespaces can share an address.
  const recorded = (work.metadata.annotations?.[inputsAnnotation]?.split(",") ?? [])
    .filter((pair) => pair.startsWith(`${address}=`))
    .map((pair) => pair.slice(address.length + 1));
  const isNew = recorded.length > 0 ? recorded.every((each) => each === absent) : change === "created";
  // Work that has not ended may be waiting for the very input that it lacks.
  if (isNew) return hasFinished(work);
  // kubectl records nothing, and a dry run gives an edited Secret no new version.
  if (change === "edited" && (recorded.length === 0 || isVersioned)) return true;
  return recorded.length > 0 && !recorded.includes(digest);
}

/** The fields whose edit the API server accepts, but that this work has ignored or would ignore. */
function ignoredEdits(earlier: Work, accepted: KubeObject | undefined): string[] {
  const [before = {}, after = {}] = [earlier.spec, specOf(accepted)];
  // The API server cannot refuse an edit to a field with no type, and work that has begun does not read it again.
  const untyped = earlier.status?.templates ? ["actions", "inputs"] : [];
  const fields = hasFinished(earlier) ? Object.keys({ ...before, ...after }) : untyped;
  return fields
    .filter((field) => !["suspend", "cleanup", "ttlSecondsAfterFinished"].includes(field))
    .filter((field) => !isDeepStrictEqual(before[field], after[field]))
    .map((field) => `spec.${field}`);
}

/** Names all that has changed since a piece of work of this name was started. */
export async function changesSince(client: Client, work: Given, all: Given[]): Promise<string[]> {
  const earlier: Work | undefined = work.earlier;
  // Repeating work reads its inputs for each run.
  if (!earlier || earlier.spec?.repeat || earlier.spec?.rerunOnChange) return [];
  const changed = (await inputsOf(client, work, all)).filter((input) => hasChanged(input, earlier));
  return [...ignoredEdits(earlier, work.accepted), ...new Set(changed.map(({ address }) => address))];
}
