import { once } from "node:events";
import { createInterface } from "node:readline";
import { inBatches } from "../../controller/await-all.ts";
import { controllerOf } from "../../controller/ownership.ts";
import type { Client } from "../../kube/client.ts";
import { InputError } from "../../terminal/errors.ts";
import { interruptSignal } from "../../terminal/interrupt.ts";
import { counted } from "../../terminal/meter.ts";
import { print, printStderr } from "../../terminal/terminal.ts";
import { addressOf } from "../../terminal/view.ts";
import { awaitGone } from "../await-gone.ts";
import { type Entry, lineageOf, watchEntries } from "../listing/entries.ts";
import { type Filter, passes } from "../listing/filter.ts";
import { drawTable } from "../listing/table.ts";
import { stillNeeded, whyPrecious } from "./safeguards.ts";

export interface BulkFlags extends Pick<Filter, "failed" | "selector"> {
  ended?: boolean;
  /** The time before which the work must have ended, in milliseconds since the epoch. */
  olderThan?: number;
  dryRun?: boolean;
  yes?: boolean;
  force?: boolean;
  detach?: boolean;
}

/** A repeating parent that has failed goes on once it is edited, so it has not ended for good. */
function hasEnded({ activity, view, object }: Entry): boolean {
  return activity.state === "ended" && !view.hasRuns?.(object);
}

function isChosen(entry: Entry, flags: BulkFlags): boolean {
  const { ended, failed, olderThan } = flags;
  if (entry.object.metadata.deletionTimestamp || !passes(entry, flags)) return false;
  if ((ended ?? failed ?? olderThan) === undefined) return true;
  return hasEnded(entry) && entry.activity.since <= (olderThan ?? Infinity);
}

function skip({ view, object }: Entry, cause: string): void {
  printStderr(`skipped ${addressOf(view.resource, object)}: ${cause}`);
}

function withoutNeeded(all: Entry[], doomed: Entry[]): Entry[] {
  const needed = stillNeeded(all, doomed);
  return doomed.filter((entry) => {
    const cause = needed.get(entry.object.metadata.uid);
    if (cause) skip(entry, cause);
    return !cause;
  });
}

/** The work that the filters choose and that may go. It names what it passes over. */
async function choose(client: Client, all: Entry[], flags: BulkFlags, signal: AbortSignal): Promise<Entry[]> {
  const matching = new Set(all.filter((entry) => isChosen(entry, flags)));
  // A child belongs to its owner, even to one that is not listed, such as another operator's workflow.
  const tops = new Set([...matching].filter(({ object }) => !controllerOf(object)));
  const children = [...matching].filter((entry) => !tops.has(lineageOf(entry).at(-1)!));
  if (children.length > 0)
    printStderr(
      `skipped ${counted(children.length, "object")} below other work: a filter deletes a child only with its parent`,
    );
  await inBatches(flags.force ? [] : [...tops], async (entry) => {
    const cause = await whyPrecious(client, entry, signal);
    if (cause && tops.delete(entry) && !signal.aborted) skip(entry, cause);
  });
  return withoutNeeded(all, [...tops]);
}

async function isConfirmed(doomed: Entry[], namespace: string, signal: AbortSignal): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY)
    throw new InputError("nothing was deleted, since there is no terminal to ask on; add --yes");
  const unfinished = doomed.filter((entry) => !hasEnded(entry)).length;
  const warning =
    unfinished > 0 ? `, and so stop the ${unfinished} that ${unfinished > 1 ? "have" : "has"} not ended` : "";
  process.stderr.write(
    `Delete ${counted(doomed.length, "object")} in the namespace ${namespace}${warning}? [y/N] `,
  );
  const input = createInterface({ input: process.stdin, terminal: false, signal });
  const [answer] = (await Promise.race([once(input, "line"), once(input, "close")])) as [string?];
  input.close();
  return /^y(es)?$/i.test(answer?.trim() ?? "");
}

/** Deletes the work that was listed. Work that had ended goes only as it was then, since it may have been resumed. */
async function deleteAll(client: Client, doomed: Entry[], signal: AbortSignal): Promise<void> {
  let deleted = 0;
  await inBatches(doomed, async (entry) => {
    const { view, object } = entry;
    if (signal.aborted) return;
    if (!hasEnded(entry)) await client.delete(view.resource, object);
    else if (!(await client.deleteUnchanged(view.resource, object)))
      return skip(entry, "it has changed since it was listed");
    deleted++;
  }).finally(() => printStderr(`${counted(deleted, "object")} deleted`));
}

/** Carries out `delete` with filters. */
export async function deleteMatching(client: Client, namespace: string, flags: BulkFlags): Promise<void> {
  const signal = interruptSignal();
  const list = async (): Promise<Entry[]> =>
    (await watchEntries({ client, namespace, signal, isWatching: false }))();
  const all = await list();
  const doomed = await choose(client, all, flags, signal);
  if (signal.aborted) return void (process.exitCode = signal.reason as number);
  if (doomed.length === 0) return printStderr(`There is nothing to delete in the namespace ${namespace}.`);
  print(drawTable(all, doomed, { now: Date.now() }));
  if (flags.dryRun) return printStderr(`${counted(doomed.length, "object")} would be deleted`);
  if (flags.yes ?? (await isConfirmed(doomed, namespace, signal))) {
    // A successor may have been submitted while the question was open.
    const confirmed = flags.yes ? doomed : withoutNeeded(await list(), doomed);
    await deleteAll(client, confirmed, signal);
    const stopping = flags.detach
      ? []
      : confirmed.filter((entry) => !hasEnded(entry) || entry.activity.isHeld);
    await inBatches(
      stopping,
      async ({ view, object }) => signal.aborted || awaitGone(client, view, object, signal),
    );
  } else {
    printStderr("Nothing was deleted.");
    process.exitCode = 1;
  }
  if (signal.aborted) process.exitCode = signal.reason as number;
}
