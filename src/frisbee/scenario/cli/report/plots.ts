import { LineChart } from "echarts/charts";
import { GridComponent, LegendComponent } from "echarts/components";
import { init, use } from "echarts/core";
import { SVGRenderer } from "echarts/renderers";
import type { ChildReport, StepReport } from "./report.ts";
import { isNumeric } from "./report.ts";

use([LineChart, GridComponent, LegendComponent, SVGRenderer]);

const maximumPlots = 24;
const maximumSeries = 9;

interface Sample {
  matrix: Record<string, string>;
  value: number;
}

export interface Plot {
  title: string;
  svg: string;
}

/** Draws one quantity against one variable, with a line for each combination of the other variables. */
function draw(quantity: string, variable: string, samples: Sample[]): Plot {
  const isScale = samples.every(({ matrix }) => isNumeric(matrix[variable]));
  const lines = new Map<string, [string | number, number][]>();
  for (const { matrix, value } of samples) {
    const { [variable]: x = "", ...others } = matrix;
    const name = Object.entries(others)
      .map((pair) => pair.join("="))
      .join(" ")
      .slice(0, 40);
    lines.set(name, [...(lines.get(name) ?? []), [isScale ? Number(x) : x, value]]);
  }
  const shown = [...lines].slice(0, maximumSeries);
  const chart = init(null, null, { renderer: "svg", ssr: true, width: 520, height: 340 });
  chart.setOption({
    animation: false,
    legend: { show: lines.size > 1, top: 0 },
    grid: { left: 70, right: 24, top: lines.size > 1 ? 64 : 20, bottom: 52 },
    xAxis: { type: isScale ? "value" : "category", name: variable, nameLocation: "middle", nameGap: 30 },
    yAxis: { type: "value", name: quantity, nameLocation: "middle", nameGap: 50 },
    series: shown.map(([name, data]) => ({
      type: "line",
      name,
      symbolSize: 7,
      // Categories have no order, so no line joins them.
      lineStyle: { opacity: Number(isScale) },
      data: isScale ? data.toSorted(([a], [b]) => Number(a) - Number(b)) : data,
    })),
  });
  const svg = chart.renderToSVGString();
  chart.dispose();
  const note =
    lines.size > shown.length ? `, for the first ${shown.length} of ${lines.size} combinations` : "";
  return { title: `${quantity} against ${variable}${note}`, svg };
}

/** A plot of each numeric output, and of the time of the work, against each variable that has several values. */
export function plotsOf({ children }: StepReport): Plot[] {
  const done = children.filter(({ phase }) => phase === "Success");
  const outputs = [...new Set(done.flatMap((child) => Object.keys(child.outputs)))];
  const samplesOf = (valueOf: (child: ChildReport) => string | undefined): Sample[] =>
    done
      .filter((child) => isNumeric(valueOf(child)))
      .map((child) => ({ matrix: child.matrix, value: Number(valueOf(child)) }));
  const quantities = [
    ...outputs.map((name) => ({ name, samples: samplesOf((child) => child.outputs[name]) })),
    { name: "seconds of work", samples: samplesOf(({ workSeconds }) => workSeconds?.toString()) },
  ];
  return quantities
    .flatMap(({ name, samples }) =>
      Object.keys(done[0]?.matrix ?? {})
        .filter((variable) => new Set(samples.map(({ matrix }) => matrix[variable])).size > 1)
        .map((variable) => ({ name, variable, samples })),
    )
    .slice(0, maximumPlots)
    .map(({ name, variable, samples }) => draw(name, variable, samples));
}
