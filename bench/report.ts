import type { Samples } from "./benchmark.ts";

interface Row {
  measure: string;
  unit?: string;
  /** The subjects whose median is shown divided by Muster's. */
  versus?: string[];
  /** The measure and subject whose median Muster's is shown as a multiple of. */
  multipleOf?: [measure: string, subject: string];
}

const peers = ["peer", "peer unlimited"];

/** The rows of one simulated load, and of a tenth of it. */
function scaleRows(tenth: string, whole: string): Row[] {
  return [
    ...[["CPU", "s"], ["requests"]].flatMap(([what, unit]): Row[] => [
      { measure: `${what} for ${tenth}`, unit },
      { measure: `${what} for ${whole}`, unit, multipleOf: [`${what} for ${tenth}`, "Muster"] },
    ]),
    { measure: `memory for ${whole}`, unit: "peak MiB" },
    {
      measure: `a small Job beside ${whole}`,
      unit: "ms",
      versus: ["floor"],
      multipleOf: ["a small Job alone", "Muster"],
    },
  ];
}

const rows: Row[] = [
  { measure: "first task, 4 pods, DNS cached", unit: "s", versus: peers },
  { measure: "first task, 16 pods, DNS cached", unit: "s", versus: peers },
  { measure: "first task, 4 pods", unit: "s", versus: peers, multipleOf: ["bare Job, 4 pods", "floor"] },
  { measure: "first task, 16 pods", unit: "s", versus: peers, multipleOf: ["bare Job, 16 pods", "floor"] },
  { measure: "first task with a view, 4 pods", unit: "s", versus: peers },
  ...[
    "result under Flux",
    "result under MPICH",
    "result under Open MPI",
    "result under plain",
    "eviction under Flux",
    "eviction under MPICH",
  ].map((measure): Row => ({ measure, unit: "s", multipleOf: ["bare Job, 4 pods", "floor"] })),
  { measure: "complete under Flux", unit: "s", versus: peers, multipleOf: ["bare Job, 4 pods", "floor"] },
  { measure: "complete under MPICH", unit: "s", multipleOf: ["bare Job, 4 pods", "floor"] },
  { measure: "bare Job, 4 pods", unit: "s" },
  { measure: "bare Job, 16 pods", unit: "s" },
  { measure: "LAMMPS, result", unit: "s", versus: ["MPI Operator"] },
  { measure: "LAMMPS, loop time", unit: "s", versus: ["MPI Operator"] },
  { measure: "srun true on 4 nodes", unit: "ms", versus: ["Slurm"] },
  { measure: "a job in a standing cluster", unit: "s", versus: ["bare Job"] },
  { measure: "1,000 short jobs", unit: "s", versus: ["bare Job"] },
  { measure: "1,000 short tasks of one job", unit: "s", versus: ["bare Job"] },
  ...["short lines", "long lines", "lines of random numbers"].flatMap((lines): Row[] => [
    ...["Flux", "MPICH"].map(
      (runtime): Row => ({
        measure: `${lines} under ${runtime}`,
        unit: "s",
        multipleOf: [`${lines} of a bare pod`, "floor"],
      }),
    ),
    { measure: `${lines} of a bare pod`, unit: "s" },
  ]),
  ...[
    ["processes for each task"],
    ["memory in a pod with 64 tasks", "MiB"],
    ["CPU for 16 tasks that print", "% of a core"],
    ["CPU while the tasks are silent", "% of a core"],
    ["CPU in a pod with 64 silent tasks", "% of a core"],
  ].flatMap(([what, unit]) =>
    ["plain", "MPICH", "Flux"].map((runtime): Row => ({ measure: `${what}, under ${runtime}`, unit })),
  ),
  { measure: "children of 1,000", unit: "s", versus: [...peers, "floor"] },
  { measure: "requests for a MiniCluster", versus: ["peer"] },
  { measure: "requests while settled" },
  { measure: "CPU while settled", unit: "% of a core" },
  { measure: "memory when idle", unit: "peak MiB" },
  { measure: "memory beside 10,000 pods", unit: "peak MiB", multipleOf: ["memory when idle", "Muster"] },
  { measure: "memory at 1,000", unit: "peak MiB" },
  { measure: "memory at 10,000", unit: "peak MiB" },
  { measure: "CPU for each of 1,000", unit: "ms" },
  { measure: "CPU for each of 10,000", unit: "ms", multipleOf: ["CPU for each of 1,000", "Muster"] },
  { measure: "writes after a restart" },
  { measure: "CPU for each of 500 pods", unit: "ms" },
  { measure: "CPU for each of 2,000 pods", unit: "ms", multipleOf: ["CPU for each of 500 pods", "Muster"] },
  { measure: "status writes for 2,000 pods" },
  ...scaleRows("500 pods", "5,000 pods"),
  ...scaleRows("50 clusters of 8", "500 clusters of 8"),
  { measure: "a small Job alone", unit: "ms", versus: ["floor"] },
  ...["into 1 pod", "from 1 pod", "there and back", "into 4 pods"].map(
    (way): Row => ({ measure: `1 GiB ${way}`, unit: "s", versus: ["kubectl"] }),
  ),
  { measure: "memory of the CLI for 1 GiB", unit: "peak MiB" },
  ...["cp", "submit"].flatMap((command): Row[] => {
    const first = `a folder sent by ${command}`;
    const repeats = ["again", "again, to a workspace that sleeps"];
    return [
      { measure: first, unit: "s" },
      ...repeats.map(
        (how): Row => ({ measure: `${first} ${how}`, unit: "s", multipleOf: [first, "Muster"] }),
      ),
    ];
  }),
  { measure: "bytes sent for a sweep of 100 points", unit: "times its input" },
  { measure: "300 commands", unit: "s", versus: ["kubectl"] },
  { measure: "CPU for 300 commands", unit: "s", versus: ["kubectl"] },
  { measure: "gap between steps", unit: "ms" },
  { measure: "longest gap between steps", unit: "ms" },
  { measure: "CPU for each of 100 points", unit: "ms" },
  {
    measure: "CPU for each of 1,000 points",
    unit: "ms",
    multipleOf: ["CPU for each of 100 points", "Muster"],
  },
  { measure: "a Scenario of 1,000 points", unit: "KiB" },
  ...["CPU to start", "CPU for a loss among", "CPU for a flood of", "memory with"].flatMap((what): Row[] => {
    const [fewer, unit] = [`the lead's ${what} 100 agents`, what.startsWith("CPU") ? "s" : "peak MiB"];
    return [
      { measure: fewer, unit },
      { measure: `the lead's ${what} 1,000 agents`, unit, multipleOf: [fewer, "Muster"] },
    ];
  }),
  { measure: "validate", unit: "ms", multipleOf: ["validate", "floor"] },
  { measure: "CPU for the larger input", unit: "ms" },
  { measure: "CPU at ten times the input", unit: "times" },
  { measure: "memory at ten times the input", unit: "times" },
];

/** The median of no values is NaN. */
export function median(values: number[] = []): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

/** Rounds to three significant digits, or to four from 1,000 up. */
export function rounded(value: number): string {
  return String(Number(value.toPrecision(value >= 1000 ? 4 : 3)));
}

function medianAndRange(values: number[]): string {
  const least = rounded(Math.min(...values));
  const most = rounded(Math.max(...values));
  return least === most ? least : `${rounded(median(values))} (${least}–${most})`;
}

/** A ratio is left out if one of its sides was not measured, or if its divisor is zero. */
function ratios(samples: Samples, { measure, versus = [], multipleOf }: Row): string[] {
  const own = median(samples[measure]?.Muster);
  const dividedByOwn = (subject: string) => {
    const ratio = median(samples[measure]?.[subject]) / own;
    return Number.isFinite(ratio) ? [`${subject} ÷ Muster = ${ratio.toFixed(2)}`] : [];
  };
  const asMultipleOf = (otherMeasure: string, subject: string) => {
    const ratio = own / median(samples[otherMeasure]?.[subject]);
    return Number.isFinite(ratio)
      ? [`${ratio.toFixed(ratio < 0.1 ? 3 : 2)} × ${subject === "Muster" ? otherMeasure : subject}`]
      : [];
  };
  return [
    ...versus.flatMap(dividedByOwn),
    ...(multipleOf ? asMultipleOf(...multipleOf) : []),
    ...asMultipleOf(measure, "baseline"),
  ];
}

function cells(samples: Samples, row: Row): string[] {
  const { Muster: own, ...others } = samples[row.measure] ?? {};
  return [
    row.measure.replace(/^./, (letter) => letter.toUpperCase()) + (row.unit ? ` (${row.unit})` : ""),
    own ? medianAndRange(own) : "",
    Object.entries(others)
      .map(([subject, values]) => `${subject} ${medianAndRange(values)}`)
      .join("<br>"),
    ratios(samples, row).join("<br>"),
  ];
}

/** A Markdown table of medians, with their ranges in brackets, and of the ratios between medians. */
export function report(samples: Samples): string {
  const heading = ["Measure", "Muster", "Others", "Ratios"];
  const body = rows.filter(({ measure }) => samples[measure]).map((row) => cells(samples, row));
  return [heading, heading.map(() => "---"), ...body].map((line) => `| ${line.join(" | ")} |`).join("\n");
}
