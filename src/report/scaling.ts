import { printable, table } from "../terminal/terminal.ts";
import { hasSucceeded, type Outcome, type Sweep } from "./report.ts";
import { assignments } from "./text.ts";

/** Speed-up and efficiency, for a sweep in which one variable gives the work more pods or tasks. */

/** The values of a point's other variables. Points that share them lie on one curve. */
export function curveOf({ matrix = {} }: Outcome, variable: string): Record<string, string> {
  return Object.fromEntries(Object.entries(matrix).filter(([name]) => name !== variable));
}

/** For each point, the position of the smallest size on its curve that succeeded, if any did. */
export function baselinesOf(
  points: Outcome[],
  { variable, sizes }: NonNullable<Sweep["scaling"]>,
): (number | undefined)[] {
  const curves = points.map((point) => JSON.stringify(curveOf(point, variable)));
  const smallest = new Map<string, number>();
  for (const [index, curve] of curves.entries()) {
    const known = smallest.get(curve);
    if (hasSucceeded(points[index]!) && (known === undefined || sizes[index]! < sizes[known]!))
      smallest.set(curve, index);
  }
  return curves.map((curve) => smallest.get(curve));
}

/** Gives each point that succeeded its speed-up and efficiency against its baseline. */
export function withSpeedUps<T extends Outcome>(points: T[], scaling: Sweep["scaling"]): T[] {
  if (!scaling) return points;
  const rounded = (ratio: number): number => Number(ratio.toPrecision(4));
  return baselinesOf(points, scaling).map((base, index) => {
    const point = points[index]!;
    if (base === undefined || !hasSucceeded(point) || !point.workSeconds || !points[base]!.workSeconds)
      return point;
    const speedUp = points[base]!.workSeconds / point.workSeconds;
    const ideal = scaling.sizes[index]! / scaling.sizes[base]!;
    return { ...point, speedUp: rounded(speedUp), efficiency: rounded(speedUp / ideal) };
  });
}

/** A point's time, speed-up and efficiency, as the tables show them. */
export function scalingCells({ workSeconds, speedUp, efficiency }: Outcome, isCoarse: boolean): string[] {
  return [
    workSeconds === undefined ? "" : `${workSeconds.toFixed(isCoarse ? 0 : 3)}s`,
    speedUp?.toFixed(2) ?? "",
    efficiency === undefined ? "" : `${Math.round(100 * efficiency)}%`,
  ];
}

export const coarseNote = "These times are in whole seconds, and include the time that the pods took to end.";

/** The table of a sweep's speed-ups, curve by curve, once it has any. */
export function scalingTable({ name, points, scaling }: Sweep): string | undefined {
  if (!scaling || !points.some(({ speedUp }) => speedUp)) return undefined;
  const { variable, sizes, isCoarse } = scaling;
  const curves = points.map((point) => assignments(curveOf(point, variable)));
  const rows = points
    .map((point, index) => ({ point, curve: curves.indexOf(curves[index]!), size: sizes[index]! }))
    .sort((a, b) => a.curve - b.curve || a.size - b.size)
    .map(({ point }) => [
      ...[...Object.values(curveOf(point, variable)), point.matrix?.[variable] ?? ""].map(printable),
      ...(hasSucceeded(point) ? scalingCells(point, isCoarse) : [point.phase]),
    ]);
  const heading = [...Object.keys(curveOf(points[0]!, variable)), variable, "WORK", "SPEED-UP", "EFFICIENCY"];
  const title = `Scaling of ${name}, against the smallest ${variable} that succeeded:`;
  return [title, table([heading, ...rows]), ...(isCoarse ? [coarseNote] : [])].join("\n");
}
