import type { Client } from "../../kube/client.ts";
import { messageOf } from "../../kube/errors.ts";
import { addressOf } from "../../terminal/view.ts";
import { descendantsOf, type Entry, lineageOf } from "../listing/entries.ts";
import type { Workload } from "../run/follow-all.ts";

/** The reasons for which `delete` passes over work that a filter has chosen. */

/** Whether work that has not ended may have results that are lost with it. */
export function hasResultsSoFar({ kind, object }: Workload): boolean {
  return (
    ["Running", "Suspended"].includes(object.status?.phase ?? "") && !!kind.commands?.keepsResults?.(object)
  );
}

/** What would be lost with the work, if anything. `--force` overrides this. */
export async function whyPrecious(
  client: Client,
  entry: Entry,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (entry.activity.isHeld) return "its pods are held for someone to look at; --force deletes it";
  if (hasResultsSoFar(entry))
    return "it has not ended, and its results have not been fetched; --force discards them";
  return entry.kind.commands
    ?.refuseToDiscard?.(client, entry.object, signal)
    .then(() => undefined, messageOf);
}

const topOf = (entry: Entry): Entry => lineageOf(entry).at(-1)!;

/**
 * Finds the `doomed` work, by UID, that other work still needs, and says which. Work that has not ended needs all that
 * it comes after, unless it is deleted too. That may be a child, such as one job of an array.
 */
export function stillNeeded(all: Entry[], doomed: Entry[]): Map<string | undefined, string> {
  const uids = new Set(doomed.map(({ object }) => object.metadata.uid));
  const byAddress = new Map(
    all.map((entry) => [`${entry.view.resource.kind}/${entry.object.metadata.name}`, entry]),
  );
  const needed = new Map<string | undefined, string>();
  const staying = new Set(all.filter((entry) => !uids.has(topOf(entry).object.metadata.uid)));
  for (const { kind, view, object, activity } of staying) {
    for (const predecessor of activity.state === "ended"
      ? []
      : (kind.commands?.predecessorsOf?.(object) ?? [])) {
      const found = byAddress.get(`${predecessor.kind}/${predecessor.name}`);
      if (!found || staying.has(found) || (predecessor.uid && predecessor.uid !== found.object.metadata.uid))
        continue;
      const top = topOf(found);
      needed.set(
        top.object.metadata.uid,
        `${addressOf(view.resource, object)} comes after it, and has not ended`,
      );
      // Work that stays may itself wait for more.
      for (const each of [top, ...descendantsOf(top)]) staying.add(each);
    }
  }
  return needed;
}
