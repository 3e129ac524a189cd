import type { Client } from "../kube/client.ts";
import type { Stored } from "../terminal/view.ts";
import { type Recorded, recordOf } from "./record.ts";

/** What a kind says of one object. Every format of `muster report` is made from this, and knows no kind. */

export interface Timing {
  creationTime?: string;
  startTime?: string;
  completionTime?: string;
  /** The time from its creation until its work began, or until it ended if its work never began. */
  waitSeconds?: number;
  workSeconds?: number;
}

/** How an object, or one part of it, has gone. */
export interface Outcome extends Timing {
  name: string;
  phase: string;
  reason?: string;
  message?: string;
  exitCode?: number;
  attempts?: number;
  lastFailure?: string;
  /** The end of what it printed. */
  output?: string;
  cpuSeconds?: number;
  peakMemoryBytes?: number;
  speedUp?: number;
  efficiency?: number;
  matrix?: Record<string, string>;
  outputs?: Record<string, string>;
}

/** One row of a report, such as a child, a job or a run. */
export interface Part extends Outcome {
  /** What it is called. The values of its `matrix` are shown after this. */
  label: string;
  /** The columns that identify it in a CSV file. */
  keys: Record<string, string>;
  /** What it is or acts on, for the column that `typeHeading` names. */
  type?: string;
  note?: string;
  /** Whether the whole succeeded, or may yet, although this part failed. */
  isTolerated?: boolean;
  /** A fault is drawn across all rows of the timeline, to show what it struck. */
  isFault?: boolean;
}

/** The parts that one matrix made. */
export interface Sweep {
  name: string;
  points: Part[];
  /** Set if a variable gives the work more pods or tasks. `sizes` has their number at each point. */
  scaling?: { variable: string; sizes: number[]; isCoarse: boolean };
  note?: string;
}

export interface Fact {
  label: string;
  value: string;
  note?: string;
}

/** A stretch of time, in milliseconds since the epoch. */
export interface Span {
  label: string;
  kind: "wait" | "work" | "after";
  from: number;
  to: number;
  hasFailed?: boolean;
}

/** One quantity over time. Each reading is for one interval, and `levels` are what was asked for. */
export interface Trace {
  title: string;
  unit: string;
  from: number;
  intervalMs: number;
  series: { name: string; readings: (number | undefined)[] }[];
  levels: { name: string; value: number }[];
}

export interface Report {
  kind: string;
  namespace?: string;
  whole: Outcome;
  warnings: string[];
  /** What `-o json` prints besides the fields above. */
  data?: object;
  parts: Part[];
  /** What one part is called, such as `job`. */
  noun?: string;
  typeHeading?: string;
  /** The row of an object that does work itself. It comes before those of its parts. */
  own?: Part;
  /** Set for a parent that goes on making runs, and so never ends. */
  isEndless?: boolean;
  sweeps?: Sweep[];
  /** The figures at the top of the page, and sentences that go with them. */
  figures?: Fact[];
  remarks?: string[];
  /** Where the object's own time went, one stage after another. */
  stages?: Span[];
  /** What went on during the object's own work. The parts are drawn on the same time axis. */
  activity?: { traces: Trace[]; attempts: Span[]; notes: string[] };
  /** More tables. The first row of each is its heading. */
  tables?: { title: string; rows: string[][] }[];
  record?: Recorded;
}

/** A kind's part in `muster report`. */
export interface Reporter<T extends Stored = Stored> {
  reportOf(object: T, now: number, client: Client): Report | Promise<Report>;
}

/** Works out the wait and the work from the three instants, unless `workSeconds` has been measured. */
export function timingOf(
  { creationTime, startTime, completionTime, workSeconds }: Timing,
  now: number,
): Timing {
  const seconds = (from?: string, to = completionTime): number | undefined => {
    if (!from) return undefined;
    const elapsed = Math.max(0, (to ? Date.parse(to) : now) - Date.parse(from)) / 1000;
    // A difference is no more exact than the coarser of its two instants.
    return from.includes(".") && to?.includes(".") ? elapsed : Math.round(elapsed);
  };
  return {
    creationTime,
    startTime,
    completionTime,
    waitSeconds: seconds(creationTime, startTime),
    workSeconds: workSeconds ?? seconds(startTime),
  };
}

/** The time in which at least one of these parts worked. That leaves out the waits between them. */
export function timeAtWork(parts: Outcome[]): number | undefined {
  const spans = parts
    .flatMap(({ startTime, workSeconds = 0 }) =>
      startTime ? [{ from: Date.parse(startTime), ms: Math.round(1000 * workSeconds) }] : [],
    )
    .sort((a, b) => a.from - b.from);
  let [total, reached] = [0, 0];
  for (const { from, ms } of spans) {
    total += Math.max(0, from + ms - Math.max(from, reached));
    reached = Math.max(reached, from + ms);
  }
  return spans.length > 0 ? total / 1000 : undefined;
}

/** The report of an object with no parts, from the fields that all kinds have. `own` adds to those, or replaces them. */
export function basicReport(
  kind: string,
  object: Stored & { status?: Timing & { record?: Recorded } },
  now: number,
  own: Partial<Outcome> = {},
): Report {
  const { metadata, status } = object;
  const { name, namespace, creationTimestamp: creationTime } = metadata;
  const { phase, reason, message, startTime, completionTime, conditions = [] } = status ?? {};
  const outcome = {
    name,
    phase: phase || "Pending",
    reason,
    message,
    creationTime,
    startTime,
    completionTime,
    ...own,
  };
  const warnings = conditions.filter(({ type }) => type === "Warning").map((condition) => condition.message);
  return {
    kind,
    namespace,
    whole: { ...outcome, ...timingOf(outcome, now) },
    warnings,
    parts: [],
    record: recordOf(object),
  };
}

/** The rows of the table and of the CSV file. An object with no parts is its own row. */
export function rowsOf({ whole, own, parts }: Report): Part[] {
  if (own) return [own, ...parts];
  return parts.length > 0 ? parts : [{ ...whole, label: whole.name, keys: { name: whole.name } }];
}

export function hasSucceeded({ phase }: Outcome): boolean {
  return phase === "Success" || phase === "Succeeded";
}
