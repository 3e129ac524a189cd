import type { Part, Report, Span, Trace } from "../report.ts";
import { element, lengthOf, timeTaken, writtenTime } from "../text.ts";
import { drawLanes, type Lane } from "./lanes.ts";
import {
  colourOf,
  cross,
  curve,
  type LegendEntry,
  legend,
  level,
  percent,
  textElement,
  unbrokenRuns,
  upright,
  verticalAxis,
} from "./marks.ts";
import { labelWidth, linearScale, type Scale, timeScale } from "./scales.ts";

/** Draws what happened when: bars for waits and work, faults across them all, and quantities over the same time. */

type Stretch = Omit<Span, "label" | "kind"> & { kind: Span["kind"] | "fault" };

export interface Track {
  label: string;
  value?: string;
  stretches: Stretch[];
}

const meanings: Record<Stretch["kind"], string> = {
  wait: "waiting to start",
  work: "work",
  after: "ending, or waiting for a download",
  fault: "fault",
};

/** A part's wait and work. A failure is an instant, so the work before it is drawn as work. */
export function trackOf(part: Part, label: string, now: number): Track {
  const { creationTime, completionTime, waitSeconds, workSeconds } = part;
  // A part whose wait is not known is drawn as work throughout.
  const startTime =
    part.startTime ?? (waitSeconds === undefined ? (creationTime ?? completionTime) : undefined);
  const end = completionTime ? Date.parse(completionTime) : now;
  const start = startTime ? Date.parse(startTime) : end;
  const workEnd = completionTime && workSeconds !== undefined ? start + 1000 * workSeconds : end;
  const candidates: (Stretch | false)[] = [
    !!creationTime && { kind: "wait", from: Date.parse(creationTime), to: start },
    !!startTime && { kind: part.isFault ? "fault" : "work", from: start, to: workEnd },
    // The end is known only to the second.
    end - workEnd >= 1000 && { kind: "after", from: workEnd, to: end },
  ];
  const stretches = candidates.filter((each) => each !== false);
  const failed = stretches.findLast(({ kind }) => kind !== "after");
  if (failed) failed.hasFailed = part.phase === "Failed";
  return { label, value: timeTaken(workSeconds), stretches };
}

export function trackOfSpan(span: Span): Track {
  return { label: span.label, value: lengthOf(span), stretches: [span] };
}

/** A browser would not draw a box with no width, as that of work which took under a second. */
function box(left: number, right: number, attributes: Record<string, string | number>): string {
  return element("rect", { x: percent(left), width: percent(Math.max(0.2, right - left)), ...attributes });
}

/** A wait is a thin bar and work a thick one, so that they differ without colour too. */
function bar(kind: Stretch["kind"], left: number, right: number, middle: number): string {
  const height = kind === "wait" ? 3 : 10;
  return box(left, right, { class: `bar ${kind}`, y: middle - height / 2, height });
}

function laneOf({ label, value, stretches }: Track, scale: Scale): Lane {
  const shown = stretches.filter(
    ({ kind, from, to }) => to > from || kind !== "wait" || stretches.length === 1,
  );
  const bars = shown.map(({ kind, from, to }) => bar(kind, scale.at(from), scale.at(to), 11));
  const crosses = stretches.map(({ hasFailed, to }) =>
    hasFailed ? cross(percent(scale.at(to)), "11", "failed") : "",
  );
  return { label, value, drawing: [...bars, ...crosses].join("") };
}

/** A quantity holds its reading for the whole of each interval, so its line has steps. */
function traceLane(
  { title, unit, from, intervalMs, series, levels }: Trace,
  time: Scale,
): Lane & { gutter: number } {
  const readings = series.flatMap((each) => each.readings).filter((reading) => reading !== undefined);
  const scale = linearScale([0, ...readings, ...levels.map(({ value }) => value)], true);
  const stepOf = (reading: number | undefined, index: number): ([number, number] | undefined)[] =>
    reading === undefined
      ? [undefined]
      : [index, index + 1].map((edge) => [
          Math.min(100, time.at(from + edge * intervalMs)),
          scale.at(reading),
        ]);
  const dashes = (index: number): string => (index === 0 ? "asked" : "asked dotted");
  const drawing = [
    verticalAxis(scale),
    ...levels.map(({ value }, index) => level(scale.at(value), dashes(index))),
    // The first series is drawn last, and so lies on top.
    ...series
      .map((each, index) => curve(unbrokenRuns(each.readings.flatMap(stepOf)), colourOf(index)))
      .reverse(),
  ];
  const key = legend([
    ...series.map(({ name }, index) => ({ name, sample: level(50, `curve ${colourOf(index)}`) })),
    ...levels.map(({ name }, index) => ({ name, sample: level(50, dashes(index)) })),
  ]);
  return {
    label: `${title}, in ${unit}`,
    key,
    drawing: drawing.join(""),
    height: 130,
    gutter: labelWidth(scale.ticks) + 14,
  };
}

function keyOf(stretches: Stretch[]): LegendEntry[] {
  const kinds = (Object.keys(meanings) as Stretch["kind"][]).filter((kind) =>
    stretches.some((each) => each.kind === kind && (kind !== "wait" || each.to > each.from)),
  );
  const entries = [
    ...kinds.map((kind) => ({ name: meanings[kind], sample: bar(kind, 5, 95, 6) })),
    ...(stretches.some(({ hasFailed }) => hasFailed) ? [{ name: "failed", sample: cross("11", "6") }] : []),
  ];
  return entries.length > 1 ? entries : [];
}

/** The axis starts at `origin`, or else at the first thing that is drawn. */
export function drawTimeline(
  tracks: Track[],
  { traces = [], origin }: { traces?: Trace[]; origin?: string } = {},
): string {
  const shown = tracks.filter(({ stretches }) => stretches.length > 0);
  const stretches = shown.flatMap((track) => track.stretches);
  // The last interval of a trace may be only part over, so only its start is sure.
  const instants = [
    ...stretches.flatMap(({ from, to }) => [from, to]),
    ...traces.flatMap(({ from, intervalMs, series }) => [
      from,
      from + intervalMs * Math.max(0, ...series.map(({ readings }) => readings.length - 1)),
    ]),
  ];
  if (instants.length === 0) return "";
  const from = Math.min(...instants, ...(origin ? [Date.parse(origin)] : []));
  const scale = timeScale(from, Math.max(...instants));
  const hasWork = stretches.some(({ kind }) => kind === "work");
  const faults = stretches
    .filter(({ kind }) => hasWork && kind === "fault")
    .map(
      ({ from, to }) =>
        box(scale.at(from), scale.at(to), { class: "band", height: "100%" }) +
        upright(scale.at(from), "strike"),
    );
  const plots = traces.map((trace) => traceLane(trace, scale));
  const lanes = [...plots, ...shown.map((track) => laneOf(track, scale))];
  const gutter = Math.max(0, ...plots.map((plot) => plot.gutter));
  return element(
    "figure",
    { class: "timeline" },
    drawLanes(lanes, scale, { across: faults.join(""), gutter }),
    legend(keyOf(stretches)),
    textElement("p", `Times count from ${writtenTime(from)}.`, "note"),
  );
}

/** The usage over time, with the attempts and the parts below it. */
export function drawActivity({ activity, parts }: Report, now: number): string {
  if (!activity) return "";
  const tracks = [
    ...activity.attempts.map(trackOfSpan),
    ...parts.map((part) => trackOf(part, part.label, now)),
  ];
  return (
    drawTimeline(tracks, activity) + activity.notes.map((note) => textElement("p", note, "note")).join("")
  );
}
