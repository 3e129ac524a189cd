import { element, escapeMarkup, isNumeric } from "../text.ts";
import { drawLanes } from "./lanes.ts";
import {
  colourOf,
  cross,
  curve,
  dot,
  horizontalLabels,
  type LegendEntry,
  legend,
  level,
  mostSeries,
  percent,
  textElement,
  unbrokenRuns,
  upright,
  verticalAxis,
} from "./marks.ts";
import { drawable, labelWidth, type Scale, thinned, valueScale, variableScale } from "./scales.ts";

/** Draws one quantity against one variable of a matrix. */

export interface Sample {
  /** The variable's value. */
  x: string;
  /** It is unset for a point that has no result. */
  y?: number;
  /** The result as it was written. */
  text?: string;
  hasFailed?: boolean;
}

export interface Series {
  name: string;
  samples: Sample[];
}

export interface Plot {
  quantity: string;
  variable: string;
  series: Series[];
  /** Dashed lines to compare the series with. */
  ideals?: Series[];
  /** Chooses the quantity's axis, given its values and the variable's axis. */
  scaleOf?: (values: number[], horizontal: Scale) => Scale;
}

interface Drawing {
  markup: string;
  notes: (string | false | undefined)[];
}

const mostNames = 48;

function valuesOf(series: Series[]): number[] {
  return series.flatMap(({ samples }) => samples.flatMap(({ y }) => y ?? []));
}

function dashesOf(ideal: number): string {
  return ideal % 2 ? "asked dotted" : "asked";
}

function hasFailure(series: Series[]): boolean {
  return series.some(({ samples }) => samples.some(({ hasFailed }) => hasFailed));
}

/** Whether a variable's values are amounts. Long seeds and versions such as 1.1 and 1.10 are only names. */
function areAmounts(values: string[]): boolean {
  const isAmount = (value: string): boolean =>
    isNumeric(value) && Number(Number(value).toPrecision(8)) === drawable(Number(value));
  return values.every(isAmount) && new Set(values.map(Number)).size === values.length;
}

function titleOf({ variable }: Plot, { name }: Series, { x, text, hasFailed }: Sample): string {
  return `${`${name} ${variable}=${x}`.trim()}: ${hasFailed ? "failed" : text}`;
}

/** A failed point is a cross below the axis, where it cannot be read as a value, and the line of its series stops on both sides of it. */
function drawCurves(plot: Plot, xs: string[]): Drawing {
  const { series, ideals = [], scaleOf = (values) => valueScale(values) } = plot;
  const horizontal = variableScale(xs.map(Number));
  const vertical = scaleOf(valuesOf([...series, ...ideals]), horizontal);
  const lineOf = ({ samples }: Series, className: string): string => {
    const points = samples
      .toSorted((a, b) => Number(a.x) - Number(b.x))
      .map(({ x, y }): [number, number] | undefined =>
        y === undefined ? undefined : [horizontal.at(Number(x)), vertical.at(y)],
      );
    return curve(unbrokenRuns(points), className);
  };
  const labelsEnd = horizontal.ticks.some(({ isLowered }) => isLowered) ? 35 : 20;
  const marks = series.flatMap((each, index) =>
    each.samples.map((sample) => {
      const [x, title] = [percent(horizontal.at(Number(sample.x))), titleOf(plot, each, sample)];
      if (sample.y !== undefined) return dot(x, percent(100 - vertical.at(sample.y)), index, title);
      const mark =
        sample.hasFailed && cross(x, "100%", title, series.length > 1 ? colourOf(index) : undefined);
      return mark && element("g", { transform: `translate(0 ${labelsEnd + 8})` }, mark);
    }),
  );
  const nameOffset = labelsEnd + (hasFailure(series) ? 30 : 16);
  const overhang = Math.max(8, labelWidth(horizontal.ticks) / 2);
  const style = `--left:${Math.max(overhang, labelWidth(vertical.ticks) + 10)}px;--right:${overhang}px;margin-bottom:${nameOffset + 10}px`;
  const markup = element(
    "svg",
    { class: "plot", style, role: "img", "aria-label": `${plot.quantity} against ${plot.variable}` },
    ...horizontal.ticks.map(({ at }) => upright(at, "grid")),
    verticalAxis(vertical),
    horizontalLabels(horizontal, "100%"),
    element(
      "text",
      { class: "variable", x: "50%", y: "100%", dy: nameOffset },
      escapeMarkup(plot.variable.replace(/(?<=^.{24}).{2,}/, "…")),
    ),
    ...ideals.map((each, index) => lineOf(each, dashesOf(index))),
    ...series.map((each, index) => lineOf(each, colourOf(index))),
    ...marks,
  );
  const notes =
    vertical.note && vertical.note === horizontal.note
      ? ["Both axes are logarithmic."]
      : [
          vertical.note && "The vertical axis is logarithmic.",
          horizontal.note &&
            `The horizontal axis is ${horizontal.note === "log scale" ? "logarithmic" : horizontal.note}.`,
        ];
  return { markup, notes };
}

/** Names have no order and may be long, so each gets a row of its own, and no line joins them. */
function drawRows(plot: Plot, xs: string[]): Drawing {
  const { series } = plot;
  const scale = thinned(valueScale(valuesOf(series)));
  const lanes = xs.slice(0, mostNames).map((x) => {
    const samples = series.map((each) => each.samples.find((sample) => sample.x === x));
    const marks = samples.map((sample, index) => {
      if (!sample) return "";
      const [y, title] = [String(11 + 8 * index), titleOf(plot, series[index]!, sample)];
      if (sample.y !== undefined) return dot(percent(scale.at(sample.y)), y, index, title);
      return sample.hasFailed ? cross("-14", y, title, series.length > 1 ? colourOf(index) : undefined) : "";
    });
    const [only] = series.length === 1 ? samples : [];
    const height = series.length > 1 ? 14 + 8 * series.length : undefined;
    return {
      label: x,
      value: only?.hasFailed ? "failed" : only?.text,
      drawing: (only ? level(50, "grid") : "") + marks.join(""),
      height,
    };
  });
  return {
    markup: drawLanes(lanes, scale, { gutter: hasFailure(series) ? 26 : 0 }),
    notes: [
      scale.note && "The axis is logarithmic.",
      xs.length > mostNames && `These are the first ${mostNames} of ${xs.length} values.`,
    ],
  };
}

function legendOf({ series, ideals = [] }: Plot): LegendEntry[] {
  return [
    ...series.flatMap(({ name }, index) => (name ? [{ name, sample: dot("11", "6", index) }] : [])),
    ...ideals.map(({ name }, index) => ({ name, sample: level(50, dashesOf(index)) })),
    ...(hasFailure(series)
      ? [
          {
            name: "failed, with no result",
            sample: cross("11", "6", undefined, series.length > 1 ? "" : undefined),
          },
        ]
      : []),
  ];
}

export function drawPlot(whole: Plot): string {
  const measured = whole.series.filter((each) => valuesOf([each]).length > 0);
  const plot = {
    ...whole,
    series: (whole.series.length > mostSeries ? measured : whole.series).slice(0, mostSeries),
  };
  const xs = [...new Set(plot.series.flatMap(({ samples }) => samples.map(({ x }) => x)))];
  const { markup, notes } = (areAmounts(xs) ? drawCurves : drawRows)(plot, xs);
  const isCut = plot.series.length < whole.series.length;
  const note = [
    ...notes,
    isCut && `These are ${plot.series.length} of ${whole.series.length} combinations of the other variables.`,
  ]
    .filter(Boolean)
    .join(" ");
  return element(
    "figure",
    {},
    textElement("figcaption", `${plot.quantity} against ${plot.variable}`),
    markup,
    legend(legendOf(plot)),
    note && textElement("p", note, "note"),
  );
}
