import { type Provenance, provenanceOf, withProvenance } from "../../controller/provenance.ts";
import { kinds } from "../../kinds.ts";
import type { Client } from "../../kube/client.ts";
import { discover } from "../../kube/discovery.ts";
import { hasStatus, ignoring } from "../../kube/errors.ts";
import { type KubeObject, keyOf } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resources.ts";
import type { Query } from "../../kube/transport.ts";
import type { LoadedObject } from "../../manifests/load.ts";
import { InputError } from "../../terminal/errors.ts";
import { someOf } from "../../terminal/names.ts";
import { changesSince, type Given, inputsOf, recordOf } from "./inputs.ts";

export interface Applied {
  kind: Resource;
  object: KubeObject;
  isNew: boolean;
}

interface Step extends Given {
  place: string;
}

export interface Destination {
  client: Client;
  namespace: string;
  signal: AbortSignal;
  /** The annotations to add to an object of this kind in this namespace. */
  annotationsFor: (kind: Resource, namespace: string) => Promise<Record<string, string> | undefined>;
  /** Where new work comes from. */
  provenance: () => Promise<Provenance>;
  /**
   * Set if work of the same name must not exist yet, because that work would not use the files or flags that are given
   * now.
   */
  mustBeNew?: boolean;
  /** With `--replace`, this deletes the earlier object that has the name of one of Muster's kinds. */
  remove?: (kind: Resource, earlier: KubeObject) => Promise<void>;
  /** Resolves once new work can start without running beside the pods of deleted work of the same name. */
  awaitName: (kind: Resource, object: KubeObject) => Promise<void>;
}

/**
 * Whether a resource is one of Muster's kinds and has a controller. A Template has none, and is applied as any other
 * object is.
 */
export function isWork(resource: Resource | undefined): boolean {
  return kinds.some(({ api, loadController }) => api.resource === resource && loadController);
}

async function stepFor(
  { client, namespace, annotationsFor }: Destination,
  { object, place, checked }: LoadedObject,
): Promise<Step> {
  const served = checked
    ? { resource: checked.resource, namespaced: true }
    : await discover(client, object.apiVersion, object.kind);
  if (!served)
    throw new InputError(`${place}: the cluster does not serve ${object.kind} in ${object.apiVersion}`);
  const {
    name,
    generateName,
    namespace: own,
  } = (object.metadata as KubeObject["metadata"] | undefined) ?? {};
  if (!name && !generateName) throw new InputError(`${place}: metadata.name: is required`);
  const metadata = { ...object.metadata, namespace: served.namespaced ? own || namespace : undefined };
  const added = await annotationsFor(served.resource, own || namespace);
  if (added) metadata.annotations = { ...added, ...metadata.annotations };
  return { kind: served.resource, object: { ...object, metadata }, place, isWork: isWork(served.resource) };
}

async function send(
  client: Client,
  { kind, object, place }: Step,
  query: Query = {},
  asNew = false,
): Promise<KubeObject> {
  try {
    return await (object.metadata.name && !asNew
      ? client.apply(kind, object, query)
      : client.create(kind, object, { fieldValidation: "Strict", ...query }));
  } catch (cause) {
    // Server-side apply answers an unknown field with 500.
    const isInvalid =
      hasStatus(cause, 400, 413, 422) ||
      (hasStatus(cause, 500) && cause.message.includes("typed patch object"));
    throw isInvalid ? new InputError(`${place}: ${cause.message}`, { cause }) : cause;
  }
}

/**
 * Checks an object with a server-side dry run. If it is valid as a new object, but not as an edit of the one that
 * exists, the error suggests `--replace`.
 */
async function check({ client, remove, mustBeNew }: Destination, step: Step): Promise<void> {
  const dryRun = { dryRun: "All" };
  // The server says that a name is taken only once it has found the object valid.
  const checkAsNew = (): Promise<unknown> => send(client, step, dryRun, true).catch(ignoring(409));
  if (step.isWork && remove) return void (await checkAsNew());
  if (step.isWork && mustBeNew)
    return void (await send(client, step, dryRun, true).catch((cause: Error) => {
      const remedy = `${step.object.metadata.name} exists already; add --replace to delete it and run this one`;
      throw hasStatus(cause, 409) ? new InputError(remedy, { cause }) : cause;
    }));
  step.accepted = await send(client, step, dryRun).catch(async (error: unknown) => {
    if (!step.isWork || !(error instanceof InputError)) throw error;
    await checkAsNew();
    const remedy = `${step.object.metadata.name} exists with another spec; add --replace to delete it and run this one`;
    throw new InputError(`${error.message}\n${remedy}`, { cause: error });
  });
}

/**
 * Refuses work that exists and was started with other inputs, since its outcome would be mistaken for that of the
 * present inputs.
 */
async function checkUnchanged(client: Client, step: Step, steps: Step[]): Promise<void> {
  const changes = await changesSince(client, step, steps);
  if (changes.length === 0) return;
  const { name } = step.object.metadata;
  throw new InputError(
    `${step.place}: ${someOf(changes)} ${changes.length === 1 ? "has" : "have"} changed since ${name} was started; add --replace to delete it and run this one`,
  );
}

async function withInputsRecorded(client: Client, step: Step, steps: Step[]): Promise<Step> {
  const record = step.isWork && recordOf(await inputsOf(client, step, steps));
  if (!record) return step;
  const { metadata } = step.object;
  const annotations = { ...metadata.annotations, ...record };
  return { ...step, object: { ...step.object, metadata: { ...metadata, annotations } } };
}

/** Work that exists keeps the provenance of the command that created it, so applying it again changes nothing. */
async function withOrigin({ provenance }: Destination, step: Step): Promise<Step> {
  if (!step.isWork) return step;
  const origin = step.earlier ? provenanceOf(step.earlier) : await provenance();
  return { ...step, object: withProvenance(step.object, origin) };
}

/**
 * Applies the objects, with Namespaces first and Muster's kinds last. All of them go through a server-side
 * dry run first, so that bad input creates nothing.
 */
export async function applyAll(
  destination: Destination,
  objects: LoadedObject[],
  onApplied: (applied: Applied) => void,
): Promise<void> {
  const { client, signal, remove } = destination;
  const order = ({ checked, object }: LoadedObject): number =>
    isWork(checked?.resource) ? 2 : Number(object.kind !== "Namespace");
  const steps = await Promise.all(
    objects.toSorted((a, b) => order(a) - order(b)).map((loaded) => stepFor(destination, loaded)),
  );
  const keys = steps.map(({ kind, object }) => object.metadata.name && `${kind.kind} ${keyOf(object)}`);
  const duplicate = steps.find((_, index) => keys[index] && keys.indexOf(keys[index]) < index);
  if (duplicate)
    throw new InputError(
      `${duplicate.place}: the ${duplicate.kind.kind} ${duplicate.object.metadata.name} is given twice`,
    );
  const newNamespaces = new Set(
    steps.filter(({ kind }) => kind.kind === "Namespace").map(({ object }) => object.metadata.name),
  );
  for (const step of steps) {
    await check(destination, step).catch((error: unknown) => {
      if (!hasStatus(error, 404) || !newNamespaces.has(step.object.metadata.namespace ?? "")) throw error;
    });
    if (step.object.metadata.name) step.earlier = await client.get(step.kind, step.object.metadata);
  }
  for (const { kind, object, isWork, earlier } of steps)
    if (isWork && !earlier && object.metadata.name) await destination.awaitName(kind, object);
  for (const step of steps.filter(({ isWork, earlier }) => isWork && earlier)) {
    if (signal.aborted) return;
    await (remove ? remove(step.kind, step.earlier!) : checkUnchanged(client, step, steps));
    if (remove) step.earlier = undefined;
  }
  for (const step of steps) {
    const recorded = await withOrigin(destination, await withInputsRecorded(client, step, steps));
    if (signal.aborted) return;
    step.accepted = await send(client, recorded);
    onApplied({ kind: step.kind, object: step.accepted, isNew: !step.earlier });
  }
}
