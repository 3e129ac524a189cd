import { duration, printable, table } from "../../terminal/terminal.ts";
import { addressOf, type Stored } from "../../terminal/view.ts";
import { type Activity, workedMs } from "./activity.ts";
import { descendantsOf, type Entry, lineageOf } from "./entries.ts";
import { hasFailed } from "./filter.ts";
import { wideCells, wideHeading } from "./wide.ts";

export interface TableStyle {
  hasNamespaces?: boolean;
  isWide?: boolean;
  /** Whether every child that was chosen gets a row. Otherwise only a few that need attention do. */
  isUnfolded?: boolean;
  /** The width of the terminal. Unless the table is wide, messages are cut to fit that. */
  columns?: number;
  now: number;
}

/** A row for an entry, or below a parent for the children that did not fit. */
type Line = { entry: Entry; depth: number } | { more: number };

const childrenShown = 5;
const shortestMessage = 20;

function describeActivity(activity: Activity, now: number): string {
  const { state, since, cause, isHeld } = activity;
  if (state === "idle") return state;
  const worked = workedMs(activity, now);
  if (state === "ended")
    return `${worked === undefined ? "-" : `worked ${duration(worked)}`}${isHeld ? " (held)" : ""}`;
  return `${state} ${duration(now - since)}${state === "waiting" && cause ? ` (${printable(cause)})` : ""}`;
}

/** Counts the descendants that do the work, and not the parents between. */
function describeChildren(entry: Entry): string {
  const descendants = descendantsOf(entry);
  const states = descendants
    .filter(({ children }) => children.length === 0)
    .map((child) => (hasFailed(child) ? "failed" : child.activity.state.replace("ended", "succeeded")));
  const toCome = [entry, ...descendants].reduce(
    (sum, { activity }) => sum + (activity.state === "ended" ? 0 : (activity.childrenToCome ?? 0)),
    0,
  );
  const counts = ["failed", "waiting", "working", "idle", "succeeded"].map(
    (word) => [states.filter((state) => state === word).length, word] as const,
  );
  return [...counts, [toCome, "to come"]]
    .flatMap(([count, word]) => (count ? [`${count} ${word}`] : []))
    .join(", ");
}

/** The latest failures come first, and then the longest waits. */
function byUrgency(a: Entry, b: Entry): number {
  const order = a.activity.since - b.activity.since;
  return Number(hasFailed(b)) - Number(hasFailed(a)) || (hasFailed(a) ? -order : order);
}

function foldedLines(top: Entry, chosen: Set<Entry>): Line[] {
  const below = descendantsOf(top).filter((entry) => chosen.has(entry));
  // A parent that was not chosen is there only for the sake of its children, so each of those matters.
  const notable = chosen.has(top)
    ? below.filter((entry) => hasFailed(entry) || entry.activity.state === "waiting")
    : below;
  const more = notable.length - childrenShown;
  return [
    { entry: top, depth: 0 },
    ...notable
      .sort(byUrgency)
      .slice(0, childrenShown)
      .map((entry) => ({ entry, depth: 1 })),
    ...(more > 0 ? [{ more }] : []),
  ];
}

const collator = new Intl.Collator("en", { numeric: true });

function unfoldedLines(entry: Entry, shown: Set<Entry>, depth: number): Line[] {
  const children = entry.children
    .filter((child) => shown.has(child))
    .sort((a, b) => collator.compare(a.object.metadata.name, b.object.metadata.name));
  return [{ entry, depth }, ...children.flatMap((child) => unfoldedLines(child, shown, depth + 1))];
}

/** Failed work whose pods are held still takes up its nodes. */
function holdNote(status: Stored["status"], now: number): string {
  const left = Date.parse(status?.heldUntil ?? "") - now;
  return left > 0 ? `; its pods are held for ${duration(left)} more` : "";
}

function cellsOf(entry: Entry, depth: number, { isWide, now }: TableStyle): Record<string, string> {
  const { view, object, activity } = entry;
  const { metadata, status } = object;
  return {
    NAMESPACE: metadata.namespace ?? "",
    NAME: "  ".repeat(depth) + addressOf(view.resource, object),
    PHASE: printable(status?.phase ?? ""),
    READY: view.fraction?.(object) ?? "",
    AGE: duration(now - Date.parse(metadata.creationTimestamp ?? "")),
    ACTIVITY: describeActivity(activity, now),
    CHILDREN: describeChildren(entry),
    ...(isWide &&
      Object.fromEntries(wideCells(entry, now).map((cell, column) => [wideHeading[column]!, cell]))),
    MESSAGE:
      printable(status?.message ?? (status?.phase ? "" : "no operator has seen it")) + holdNote(status, now),
  };
}

/** Cuts the last column, since a row that wraps makes the whole table hard to read. */
function fitted(rows: string[][], columns: number): string[][] {
  const [heading = ""] = table(rows).split("\n", 1);
  const room = Math.max(shortestMessage, columns - printable(heading).indexOf("MESSAGE"));
  const cut = (text: string): string => (text.length > room ? `${text.slice(0, room - 1)}…` : text);
  return rows.map((row) => row.with(-1, cut(row.at(-1)!)));
}

/** The table of the `chosen` among `all`. A child is indented below its topmost parent, whether or not that was chosen. */
export function drawTable(all: Entry[], chosen: Entry[], style: TableStyle): string {
  const [wanted, shown] = [new Set(chosen), new Set(chosen.flatMap(lineageOf))];
  const rows = all
    .filter((entry) => !entry.parent && shown.has(entry))
    .flatMap((top) => (style.isUnfolded ? unfoldedLines(top, shown, 0) : foldedLines(top, wanted)))
    .map(
      (line): Record<string, string> =>
        "more" in line
          ? { NAME: `  and ${line.more} more`, MESSAGE: "--children lists them" }
          : cellsOf(line.entry, line.depth, style),
    );
  const isLeftOut = (column: string): boolean =>
    (column === "NAMESPACE" && !style.hasNamespaces) ||
    (column === "CHILDREN" && !rows.some((row) => row.CHILDREN));
  const heading = Object.keys(rows[0] ?? {}).filter((column) => !isLeftOut(column));
  const cells = [heading, ...rows.map((row) => heading.map((column) => row[column] ?? ""))];
  return rows.length > 0 ? table(style.columns && !style.isWide ? fitted(cells, style.columns) : cells) : "";
}
