import { element, escapeMarkup } from "../text.ts";
import type { Scale } from "./scales.ts";

/**
 * The pieces of SVG that all plots are made of. They are shapes and not backgrounds, which a browser leaves out of
 * print. Their colours come from classes, so that the style sheet can change them for a dark page.
 */

export function percent(share: number): string {
  return `${Number(share.toFixed(2))}%`;
}

export function textElement(tag: string, text: string, className?: string): string {
  return element(tag, { class: className }, escapeMarkup(text));
}

/** Each series has a shape as well as a colour, for readers and printers that lack colour. */
const shapes = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.5-3.5h7v7h-7z",
  "M0-4.5L4.5 3.5h-9z",
  "M0-5L5 0L0 5L-5 0z",
  "M0 4.5L4.5-3.5h-9z",
];

/** The style sheet has this many colours. */
export const mostSeries = 9;

export function colourOf(series: number): string {
  return `s${series}`;
}

/** A shape of fixed size, at a position that may be a percentage. */
function placed(x: string, y: string, shape: Record<string, string>, title?: string): string {
  return element("svg", { x, y }, element("path", shape, title && textElement("title", title)));
}

export function dot(x: string, y: string, series: number, title?: string): string {
  const fill = series < shapes.length ? "" : " hollow";
  return placed(x, y, { class: `dot ${colourOf(series)}${fill}`, d: shapes[series % shapes.length]! }, title);
}

export function cross(x: string, y: string, title?: string, colour = "Failed"): string {
  return placed(x, y, { class: `cross ${colour}`, d: "M-4-4L4 4M-4 4L4-4" }, title);
}

/** Lines through runs of points, which are percentages from the left and from the bottom. */
export function curve(runs: [number, number][][], className: string): string {
  const written = (point: [number, number]): string =>
    [point[0], 100 - point[1]].map((share) => Number(share.toFixed(2))).join(" ");
  const d = runs.map((run) => (run.length > 1 ? `M${run.map(written).join("L")}` : "")).join("");
  const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };
  return d && element("svg", frame, element("path", { class: `curve ${className}`, d }));
}

/** Splits a series at each missing value, so that no line bridges what was not measured. */
export function unbrokenRuns<T>(values: (T | undefined)[]): T[][] {
  const runs: T[][] = [[]];
  for (const value of values) {
    if (value === undefined) runs.push([]);
    else runs.at(-1)!.push(value);
  }
  return runs;
}

export function upright(at: number, className: string): string {
  return element("line", { class: className, x1: percent(at), x2: percent(at), y2: "100%" });
}

export function level(at: number, className: string): string {
  return element("line", { class: className, x2: "100%", y1: percent(100 - at), y2: percent(100 - at) });
}

/** The grid lines of a vertical axis, with their labels to the left of the plot. */
export function verticalAxis({ ticks }: Scale): string {
  const drawn = ticks.map(
    ({ at, label }) =>
      level(at, "grid") +
      element("text", { class: "y", x: -8, y: percent(100 - at), dy: 4 }, escapeMarkup(label)),
  );
  return drawn.join("");
}

/** The labels of a horizontal axis, below the height `y`. */
export function horizontalLabels({ ticks }: Scale, y: string): string {
  const drawn = ticks.map(({ at, label, isLowered }) =>
    element("text", { class: "x", x: percent(at), y, dy: isLowered ? 32 : 17 }, escapeMarkup(label)),
  );
  return drawn.join("");
}

export interface LegendEntry {
  /** SVG for a box of 22 by 12 pixels. */
  sample: string;
  name: string;
}

/** A legend is text outside the plot, so it wraps, and never covers a point. */
export function legend(entries: LegendEntry[]): string {
  const items = entries.map(({ sample, name }) =>
    element("li", {}, element("svg", {}, sample), textElement("span", name)),
  );
  return items.length > 0 ? element("ul", { class: "legend" }, ...items) : "";
}
