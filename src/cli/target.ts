import type { Kind } from "../kind.ts";
import { kinds } from "../kinds.ts";
import type { Client, Selection } from "../kube/client.ts";
import { ApiError, hasStatus } from "../kube/errors.ts";
import { groupOf } from "../kube/rbac.ts";
import type { CustomResource } from "../schema/custom-resource.ts";
import { InputError } from "../terminal/errors.ts";
import type { Stored, View } from "../terminal/view.ts";
import { parseJobId } from "./job-id.ts";

/** A kind, with its view loaded. */
export interface KindWithView {
  kind: Kind;
  view: View;
}

/** Loads the views of some kinds, in the order in which a bare name is looked up. */
export function loadViews(chosen: Kind[] = kinds): Promise<KindWithView[]> {
  const ordered = chosen.toSorted((a, b) => Number(!!a.isSupporting) - Number(!!b.isSupporting));
  return Promise.all(ordered.flatMap((kind) => kind.loadView?.().then((view) => ({ kind, view })) ?? []));
}

/** The resources of the kinds that users think of as work, for messages that list them. */
export const workResources = kinds.filter(({ isSupporting }) => !isSupporting).map(({ api }) => api.resource);

/** Joins words as "a, b or c". */
export function anyOf(words: string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(words);
}

function hasKindName({ resource, shortNames = [] }: CustomResource, word: string): boolean {
  const names = [resource.kind.toLowerCase(), resource.plural, ...shortNames];
  return names.some((name) => [name, `${name}.${groupOf(resource)}`].includes(word.toLowerCase()));
}

/**
 * Calls `read` for each kind. It skips the kinds that the cluster does not serve or that the user may not
 * read, and throws if that leaves none.
 */
export async function forEachServed<T>(
  candidates: KindWithView[],
  read: (candidate: KindWithView) => Promise<T>,
): Promise<T[]> {
  const outcomes = await Promise.allSettled(candidates.map(read));
  const errors = outcomes.flatMap((outcome) =>
    outcome.status === "rejected" ? [outcome.reason as Error] : [],
  );
  const fatal =
    errors.length === candidates.length ? errors[0] : errors.find((error) => !hasStatus(error, 403, 404));
  if (fatal) throw fatal;
  return outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
}

type Found = KindWithView & { object: Stored };

/** Finds the object that `KIND/NAME`, `NAME` or a job's id refers to. It throws if there is none. */
export async function findTarget(
  client: Client,
  namespace: string,
  target: string,
  chosen?: Kind[],
): Promise<Found> {
  const [name = "", word, ...rest] = target.split("/").reverse();
  if (!name || rest.length > 0) throw new InputError(`"${target}" is neither KIND/NAME nor NAME`);
  const among = await loadViews(chosen);
  const candidates = among.filter(({ kind }) => word === undefined || hasKindName(kind.api, word));
  const kindsOf = (some: KindWithView[]): string => anyOf(some.map(({ view }) => view.resource.kind));
  if (candidates.length === 0)
    throw new InputError(`unknown kind "${word}"; use ${kindsOf(among).toLowerCase()}`);
  const findBy = async (selection: Selection): Promise<Found | undefined> => {
    const lists = await forEachServed(candidates, async ({ kind, view }) => {
      // Unlike a get, a list tells a missing CRD from a missing object.
      const objects = await client.list(view.resource, { namespace, ...selection });
      return objects.map((object) => ({ kind, view, object }));
    });
    return lists.flat()[0];
  };
  const id = parseJobId(name);
  const job = id && (await findBy({ labelSelector: id.labelSelector }));
  if (job && id.index !== undefined) {
    const address = await job.kind.commands?.addressOfIndex?.(job.object, id.index);
    if (!address) throw new Error(`${job.object.metadata.name} has no job with the index ${id.index}`);
    return findTarget(client, namespace, address, chosen).catch((cause: Error) => {
      throw cause instanceof ApiError
        ? cause
        : new Error(`the job ${name} has not started: ${cause.message}`, { cause });
    });
  }
  const found = job ?? (await findBy({ fieldSelector: `metadata.name=${name}` }));
  if (!found)
    throw new Error(`there is no ${id ? "job" : kindsOf(candidates)} ${name} in the namespace ${namespace}`);
  return found;
}
