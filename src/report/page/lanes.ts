import { element } from "../text.ts";
import { horizontalLabels, textElement, upright } from "./marks.ts";
import { labelWidth, type Scale } from "./scales.ts";

/** Rows that share one horizontal axis. Each has its label beside it, or above it where the page is narrow. */

export interface Lane {
  label: string;
  /** A figure to show after the label. */
  value?: string;
  /** Markup to show below the label. */
  key?: string;
  drawing: string;
  /** In pixels, if it is taller than a line of text. */
  height?: number;
}

/** The axis is repeated for each group of this many lanes, which also fits a printed page. */
const lanesInGroup = 24;

function drawLane({ label, value, key, drawing, height }: Lane): string {
  const caption = [textElement("span", label, "name"), value && textElement("span", value, "value"), key];
  return element(
    "div",
    { class: height ? "lane tall" : "lane" },
    element("div", { class: "label" }, ...caption),
    element("svg", { class: "track", height: height ?? 22 }, drawing),
  );
}

/** `across` is drawn over the whole height of the lanes. `gutter` is the room that they need to their left, in pixels. */
export function drawLanes(lanes: Lane[], scale: Scale, { across = "", gutter = 0 } = {}): string {
  const overhang = Math.max(8, labelWidth(scale.ticks) / 2);
  const style = `--left:${Math.max(gutter, overhang)}px;--right:${overhang}px`;
  const axis = element("svg", { class: "axis", height: 24 }, horizontalLabels(scale, "0"));
  const guides = element(
    "svg",
    { class: "guides" },
    ...scale.ticks.map(({ at }) => upright(at, "grid")),
    across,
  );
  const groups = Array.from({ length: Math.ceil(lanes.length / lanesInGroup) }, (_, index) => {
    const group = lanes.slice(index * lanesInGroup, (index + 1) * lanesInGroup);
    const rows = element("div", { class: "rows" }, guides, ...group.map(drawLane));
    return element("div", { class: "lanes", style }, group.some(({ key }) => key) && axis, rows, axis);
  });
  return groups.join("\n");
}
