import { hasSucceeded, type Part, type Sweep } from "../report.ts";
import { baselinesOf, coarseNote, curveOf, scalingCells } from "../scaling.ts";
import { assignments, cpuTime, describeOutcome, element, isNumeric, memorySize, timeTaken } from "../text.ts";
import { textElement } from "./marks.ts";
import { drawPlot, type Plot, type Series } from "./plot.ts";
import { drawable, linearScale, logScale, valueScale } from "./scales.ts";
import { variablesOf, withShortNames } from "./short-names.ts";
import { drawFacts, drawTable } from "./table.ts";

/** The section of a matrix: its scaling, a plot of each numeric result against each variable, and a table of its points. */

const mostPlots = 24;

type Reading = (point: Part) => string | undefined;

/** A series for each combination of the other variables. Those that never change are left out of its name. */
function seriesOf(points: Part[], variable: string, read: Reading): Series[] {
  const varying = variablesOf(points).flatMap(([name, values]) => (values.length > 1 ? [name] : []));
  const series = new Map<string, Series>();
  for (const point of points) {
    const others = Object.entries(curveOf(point, variable)).filter(([name]) => varying.includes(name));
    const key = JSON.stringify(others);
    const text = hasSucceeded(point) ? read(point) : undefined;
    if (!series.has(key)) series.set(key, { name: assignments(Object.fromEntries(others)), samples: [] });
    series.get(key)!.samples.push({
      x: point.matrix?.[variable] ?? "",
      ...(isNumeric(text) && { y: drawable(Number(text)), text }),
      hasFailed: point.phase === "Failed",
    });
  }
  return [...series.values()];
}

function outputsOf(points: Part[]): [string, Reading][] {
  const names = new Set(points.flatMap(({ outputs = {} }) => Object.keys(outputs)));
  return [...names].map((name) => [
    name,
    ({ outputs = {} }) => (Object.hasOwn(outputs, name) ? outputs[name] : undefined),
  ]);
}

/** Curves whose smallest sizes failed have another baseline, and so another ideal line. */
function scalingPlots({ points, scaling }: Sweep): Plot[] {
  if (!scaling || !points.some(({ speedUp }) => speedUp)) return [];
  const { variable, sizes } = scaling;
  const valueAt = new Map(sizes.map((size, index) => [size, points[index]!.matrix?.[variable] ?? ""]));
  const bases = [
    ...new Set(baselinesOf(points, scaling).flatMap((base) => (base === undefined ? [] : [sizes[base]!]))),
  ];
  const ideals = bases.map((base) => ({
    name: bases.length > 1 ? `ideal from ${variable}=${valueAt.get(base)}` : "ideal",
    samples: [...valueAt].filter(([size]) => size >= base).map(([size, x]) => ({ x, y: size / base })),
  }));
  return [
    {
      quantity: "Speed-up",
      variable,
      series: seriesOf(points, variable, ({ speedUp }) => speedUp?.toString()),
      ideals,
      // With both axes alike, the ideal is a straight line.
      scaleOf: (values, { note }) => (note === "log scale" ? logScale(values, 2) : linearScale(values, true)),
    },
    {
      quantity: "Efficiency in percent",
      variable,
      series: seriesOf(points, variable, ({ efficiency }) =>
        efficiency ? (100 * efficiency).toFixed(1) : undefined,
      ),
      ideals: [{ name: "ideal", samples: [...valueAt.values()].map((x) => ({ x, y: 100 })) }],
      scaleOf: (values) => linearScale(values, true),
    },
  ];
}

/** In a scaling study, the time is of interest against the size alone. */
function resultPlots({ points, scaling }: Sweep): Plot[] {
  const variables = variablesOf(points).map(([name]) => name);
  const plotsOf = ([quantity, read]: [string, Reading], against = variables): Plot[] =>
    against.map((variable) => ({ quantity, variable, series: seriesOf(points, variable, read) }));
  const hasSeveralValues = ({ series }: Plot): boolean =>
    new Set(series.flatMap(({ samples }) => samples.flatMap(({ x, y }) => (y === undefined ? [] : [x]))))
      .size > 1;
  return [
    ...outputsOf(points).flatMap((output) => plotsOf(output)),
    ...plotsOf(
      ["Seconds of work", ({ workSeconds }) => workSeconds?.toString()],
      scaling && [scaling.variable],
    ).map((plot) => ({ ...plot, scaleOf: (values: number[]) => valueScale(values, true) })),
  ].filter(hasSeveralValues);
}

function pointTable({ points, scaling }: Sweep): string {
  const outputs = outputsOf(points);
  const heading = [
    ...variablesOf(points).map(([name]) => name),
    ...["Phase", ...outputs.map(([name]) => name), "Work", "Speed-up", "Efficiency"],
    ...["Wait", "CPU time", "Peak memory", "Detail"],
  ];
  const rows = points.map((point) => [
    ...Object.values(point.matrix ?? {}),
    point.phase,
    ...outputs.map(([, read]) => read(point) ?? ""),
    ...(scaling ? scalingCells(point, scaling.isCoarse) : [timeTaken(point.workSeconds), "", ""]),
    ...[timeTaken(point.waitSeconds), cpuTime(point.cpuSeconds), memorySize(point.peakMemoryBytes)],
    describeOutcome({ ...point, outputs: undefined }),
  ]);
  return drawTable([heading, ...rows]);
}

export function drawSweep(whole: Sweep): string {
  const sweep = { ...whole, points: withShortNames(whole.points) };
  const short = new Map(variablesOf(sweep.points));
  const shortened = variablesOf(whole.points).flatMap(([name, values]) =>
    values.flatMap((value, index) => {
      const shown = short.get(name)?.[index];
      return shown === value ? [] : [{ label: `${name}=${shown}`, value }];
    }),
  );
  const scaling = scalingPlots(sweep);
  const plots = [...scaling, ...resultPlots(sweep)];
  const leftOut = [...new Set(plots.slice(mostPlots).map(({ quantity }) => quantity))];
  const notes = [
    sweep.note,
    scaling.length > 0 &&
      `Speed-up is the time of the work at the smallest ${sweep.scaling?.variable} that succeeded, divided by that at each size. Efficiency is its share of the ideal.`,
    scaling.length > 0 && sweep.scaling?.isCoarse && coarseNote,
    leftOut.length > 0 &&
      `${plots.length - mostPlots} more plots are left out, of ${leftOut.join(", ")}. The table has all values.`,
  ];
  return [
    plots.length > 0 ? element("div", { class: "plots" }, ...plots.slice(0, mostPlots).map(drawPlot)) : "",
    ...notes.map((note) => (note ? textElement("p", note, "note") : "")),
    pointTable(sweep),
    drawFacts(shortened, "facts"),
  ].join("\n");
}
