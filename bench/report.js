export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const ours = (measure) => [measure, "Muster"];
const floorJob = (size) => [`bare Job, ${size} pods`, "floor"];

/*
 * A row is a measure, its unit, and its targets. A target bounds Muster's median, by itself or as a ratio:
 * { over: [measure, contender], most } is ours over theirs, and { under: contender, least } is theirs over ours.
 */
const rows = [
  ...[4, 16].map((size) => [`first task, ${size} pods, DNS cached`, "s", { under: "peer", least: 5 }]),
  ...[4, 16].map((size) => [
    `first task, ${size} pods`,
    "s",
    { under: "peer", least: 1 },
    { under: "peer unlimited", least: 1 },
    { over: floorJob(size), most: 1.2 },
  ]),
  ["complete under Flux", "s", { over: floorJob(4), most: 2 }],
  ["complete under MPICH", "s", { over: floorJob(4), most: 1.5 }],
  ...[4, 16].map((size) => [`bare Job, ${size} pods`, "s"]),
  [
    "children of 1,000",
    "s",
    { under: "peer", least: 5 },
    { under: "peer unlimited", least: 1 },
    { under: "floor", least: 0.7 },
  ],
  ["requests for a MiniCluster", "", { under: "peer", least: 3 }],
  ["requests while settled", "", { most: 0 }],
  ["CPU while settled", "% of a core", { most: 1 }],
  ["memory when idle", "peak MiB", { most: 100 }],
  ["memory beside 10,000 pods", "peak MiB", { over: ours("memory when idle"), most: 1.05 }],
  ["memory at 1,000", "peak MiB", { most: 150 }],
  ["memory at 10,000", "peak MiB", { most: 500 }],
  ["CPU for each of 1,000", "ms"],
  ["CPU for each of 10,000", "ms", { over: ours("CPU for each of 1,000"), most: 1.3 }],
  ["writes after a restart", "", { most: 0 }],
  ["CPU for each of 500 pods", "ms"],
  ["CPU for each of 2,000 pods", "ms", { over: ours("CPU for each of 500 pods"), most: 1.3 }],
  ["status writes for 2,000 pods", "", { most: 100 }],
  ["300 commands", "s", { under: "kubectl", least: 2 }],
  ["CPU for 300 commands", "s", { under: "kubectl", least: 3 }],
  ["validate", "ms", { over: ["validate", "floor"], most: 3 }],
];

export const figure = (value) => String(Number(value.toPrecision(value >= 1000 ? 4 : 3)));

function spread(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)].map(figure);
  return least === most ? least : `${figure(median(values))} (${least}–${most})`;
}

function judge(samples, measure, { over, under, least, most }) {
  const [otherMeasure, other] = over ?? [measure, under];
  const theirs = samples[otherMeasure]?.[other];
  if (other && !theirs) return [];
  // "None" must hold in every round.
  const own = most === 0 ? Math.max(...samples[measure].Muster) : median(samples[measure].Muster);
  const value = over ? own / median(theirs) : under ? median(theirs) / own : own;
  const verdict = value >= (least ?? 0) && value <= (most ?? Infinity) ? "met" : "**missed**";
  if (!other) return `at most ${most}: ${verdict}`;
  const ratio = value.toFixed(2);
  if (under) return `${other} ÷ Muster = ${ratio}, at least ${least}: ${verdict}`;
  return `${ratio} × ${other === "Muster" ? otherMeasure : other}, at most ${most}: ${verdict}`;
}

/** A Markdown table of medians, with ranges in brackets. */
export function report(samples) {
  const lines = rows
    .filter(([measure]) => samples[measure])
    .map(([measure, unit, ...targets]) => {
      const { Muster, ...others } = samples[measure];
      return [
        measure.replace(/^./, (letter) => letter.toUpperCase()) + (unit && ` (${unit})`),
        Muster ? spread(Muster) : "",
        Object.entries(others)
          .map(([name, values]) => `${name} ${spread(values)}`)
          .join("<br>"),
        Muster ? targets.flatMap((target) => judge(samples, measure, target)).join("<br>") : "",
      ];
    });
  return [["Measure", "Muster", "Others", "Targets"], Array(4).fill("---"), ...lines]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}
