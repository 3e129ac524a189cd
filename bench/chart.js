import { figure, median } from "./report.js";

const shown = [
  "first task, 4 pods, DNS cached",
  "first task, 16 pods, DNS cached",
  "first task, 4 pods",
  "first task, 16 pods",
  "children of 1,000",
  "300 commands",
];

const [left, barWidth, lineHeight] = [130, 420, 20];

/** An SVG with a group of bars for each measure of time. Each group has its own scale. */
export function chart(samples) {
  const parts = [];
  let y = 0;
  for (const measure of shown.filter((name) => samples[name])) {
    const bars = Object.entries(samples[measure]).map(([name, values]) => [name, median(values)]);
    const longest = Math.max(...bars.map(([, seconds]) => seconds));
    parts.push(`<text x="10" y="${(y += lineHeight * 1.5)}" font-weight="bold">${measure}</text>`);
    for (const [name, seconds] of bars) {
      const width = Math.round((seconds / longest) * barWidth);
      parts.push(
        `<text x="${left - 8}" y="${(y += lineHeight)}" text-anchor="end">${name}</text>`,
        `<rect x="${left}" y="${y - 12}" width="${width}" height="15" fill="${name === "Muster" ? "#1f6feb" : "#afb8c1"}"/>`,
        `<text x="${left + width + 6}" y="${y}">${figure(seconds)} s</text>`,
      );
    }
  }
  const size = `width="${left + barWidth + 70}" height="${y + lineHeight}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13">\n<rect ${size} fill="#fff"/>\n${parts.join("\n")}\n</svg>\n`;
}
