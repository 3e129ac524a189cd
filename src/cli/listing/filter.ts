import { isSelected, type LabelSelector } from "../../schema/label-selector.ts";
import { type Entry, lineageOf } from "./entries.ts";

/** The flags that narrow a list. All must hold, except that `failed` and `waiting` together take work that is either. */
export interface Filter {
  failed?: boolean;
  waiting?: boolean;
  /** Leaves out work that had ended before this time, in milliseconds since the epoch. */
  since?: number;
  selector?: LabelSelector;
}

export function isFiltering({ failed, waiting, since, selector }: Filter): boolean {
  return (failed ?? waiting ?? since ?? selector) !== undefined;
}

export function hasFailed({ activity, object }: Entry): boolean {
  return activity.state === "ended" && object.status?.phase === "Failed";
}

/** A child counts as having its parent's labels, since users label only what they submit. */
function labelsOf(entry: Entry): Record<string, string> {
  return Object.fromEntries(
    lineageOf(entry)
      .toReversed()
      .flatMap(({ object }) => Object.entries(object.metadata.labels ?? {})),
  );
}

export function passes(entry: Entry, { failed, waiting, since, selector }: Filter): boolean {
  const { activity } = entry;
  const hasState = (failed && hasFailed(entry)) || (waiting && activity.state === "waiting");
  if ((failed || waiting) && !hasState) return false;
  if (since !== undefined && activity.state === "ended" && activity.since < since) return false;
  return !selector || isSelected(selector, labelsOf(entry));
}
