import { Cache } from "../../controller/cache.ts";
import { controllerOf } from "../../controller/ownership.ts";
import type { Client } from "../../kube/client.ts";
import { keyOf } from "../../kube/objects.ts";
import { quietLog } from "../../terminal/terminal.ts";
import type { Stored } from "../../terminal/view.ts";
import { statusRefresher } from "../fresh-status.ts";
import { forEachServed, type KindWithView, loadViews } from "../target.ts";
import { type Activity, activityOf } from "./activity.ts";

/** One object of a list, with its place among the others. One whose parent is not listed has none. */
export interface Entry extends KindWithView {
  object: Stored;
  activity: Activity;
  parent?: Entry;
  children: Entry[];
}

export interface ListScope {
  client: Client;
  /** It is unset for all namespaces. */
  namespace?: string;
  isWatching: boolean;
  signal: AbortSignal;
}

/** Cache options that put every object under the owner key "", for commands that need no index. */
export const unindexed = { ownerKey: (): string => "", onChange: (): void => undefined };

/** Links objects to their parents by UID, and keeps their order. */
export function entriesOf(found: (KindWithView & { object: Stored })[]): Entry[] {
  const entries = found.map(
    (each): Entry => ({ ...each, children: [], activity: activityOf(each.view, each.object, []) }),
  );
  const byUid = new Map(entries.map((entry) => [entry.object.metadata.uid, entry]));
  for (const entry of entries) {
    const parent = byUid.get(controllerOf(entry.object)?.uid);
    // The API server lets objects own each other in a circle, which would leave them with no top.
    if (!parent || lineageOf(parent).includes(entry)) continue;
    entry.parent = parent;
    parent.children.push(entry);
  }
  const deriveActivity = (entry: Entry): Activity => {
    if (entry.children.length > 0)
      entry.activity = activityOf(entry.view, entry.object, entry.children.map(deriveActivity));
    return entry.activity;
  };
  for (const entry of entries) if (!entry.parent) deriveActivity(entry);
  return entries;
}

/** An entry, its parent, and so on up. */
export function lineageOf(entry: Entry): Entry[] {
  return [entry, ...(entry.parent ? lineageOf(entry.parent) : [])];
}

/** An entry's descendants, each before its own. */
export function descendantsOf({ children }: Entry): Entry[] {
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

/** Watches the work of every kind. Resolves with a function that lists it as it is then, by kind and by name. */
export async function watchEntries(scope: ListScope): Promise<() => Entry[]> {
  const { client, namespace, signal } = scope;
  const served = await forEachServed(await loadViews(), async ({ kind, view }) => {
    const cache = new Cache(view.resource, { ...unindexed, namespace });
    await cache.start(client, quietLog, signal);
    return { kind, view, cache, refresh: await statusRefresher(scope, { kind, view }, cache.ownedBy("")) };
  });
  return () =>
    entriesOf(
      served.flatMap(({ kind, view, cache, refresh }) =>
        cache
          .ownedBy("")
          .sort((a, b) => keyOf(a).localeCompare(keyOf(b)))
          .map((object) => ({ kind, view, object: refresh(object) })),
      ),
    );
}
