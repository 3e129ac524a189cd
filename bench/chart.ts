import type { Samples } from "./benchmark.ts";
import { median, rounded } from "./report.ts";

const chartedMeasures = [
  "first task, 4 pods, DNS cached",
  "first task, 16 pods, DNS cached",
  "first task, 4 pods",
  "first task, 16 pods",
  "first task with a view, 4 pods",
  "complete under Flux",
  "LAMMPS, result",
  "a job in a standing cluster",
  "1,000 short jobs",
  "children of 1,000",
];

/** A chart is often seen without the page that explains the subjects' short names. */
const labels: Record<string, string> = {
  peer: "Flux Operator",
  "peer unlimited": "Flux Operator, unlimited",
  floor: "Kubernetes alone",
};

const [left, barWidth, lineHeight] = [170, 420, 20];

/** An SVG with a group of bars for each measure of time. Each group has its own scale. */
export function chart(samples: Samples): string {
  const parts: string[] = [];
  let y = 0;
  for (const measure of chartedMeasures.filter((name) => samples[name])) {
    const bars = Object.entries(samples[measure] ?? {}).map(
      ([name, values]) => [name, median(values)] as const,
    );
    const longest = Math.max(...bars.map(([, seconds]) => seconds));
    parts.push(`<text x="10" y="${(y += lineHeight * 1.5)}" font-weight="bold">${measure}</text>`);
    for (const [name, seconds] of bars) {
      const width = Math.round((seconds / longest) * barWidth);
      parts.push(
        `<text x="${left - 8}" y="${(y += lineHeight)}" text-anchor="end">${labels[name] ?? name}</text>`,
        `<rect x="${left}" y="${y - 12}" width="${width}" height="15" fill="${name === "Muster" ? "#1f6feb" : "#afb8c1"}"/>`,
        `<text x="${left + width + 6}" y="${y}">${rounded(seconds)} s</text>`,
      );
    }
  }
  const size = `width="${left + barWidth + 70}" height="${y + lineHeight}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13">\n<rect ${size} fill="#fff"/>\n${parts.join("\n")}\n</svg>\n`;
}
