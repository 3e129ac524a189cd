import { duration } from "../../../../terminal/terminal.ts";
import { describeChild } from "../graph.ts";
import style from "./page.css";
import { plotsOf } from "./plots.ts";
import type { Report, Row, StepReport } from "./report.ts";
import { escapeMarkup, rowsOf, timeTaken } from "./report.ts";

/** The report as one page. It has no script and loads nothing, so it can be mailed or kept by a CI system. */

function section(title: string, parts: string[], wrap = (inner: string): string => inner): string {
  return parts.length > 0 ? `<h2>${escapeMarkup(title)}</h2>\n${wrap(parts.join("\n"))}` : "";
}

function timeline(report: Report, rows: Row[], now: number): string {
  const origin = Date.parse(report.creationTime ?? "");
  const at = (instant: string | undefined): number => (instant ? Date.parse(instant) : now) - origin;
  const span = Math.max(1000, at(report.completionTime));
  const bar = (kind: string, from: string | undefined, to: string | undefined): string => {
    const [left, width] = [at(from), Math.max(0, at(to) - at(from))].map((ms) =>
      ((100 * ms) / span).toFixed(2),
    );
    return from
      ? `<i class="${kind}" style="left:${left}%;width:${width}%" title="${kind}: ${duration(at(to) - at(from))}"></i>`
      : "";
  };
  const lines = rows
    .filter(({ creationTime, completionTime }) => creationTime ?? completionTime)
    .map((row) => {
      const { creationTime, startTime, completionTime } = row;
      const kind =
        row.phase === "Failed"
          ? "failure"
          : ["Chaos", "Cascade"].includes(row.step.action)
            ? "fault"
            : "work";
      const bars =
        bar("wait", creationTime, startTime ?? completionTime) +
        bar(kind, startTime ?? completionTime, completionTime);
      return `<tr><td>${escapeMarkup(row.label)}</td><td><div class="track">${bars}</div></td></tr>`;
    });
  const axis = [0, 0.25, 0.5, 0.75, 1].map((share) => `<span>${duration(span * share)}</span>`).join("");
  const key =
    '<p class="key note"><i class="wait"></i>waiting for nodes, images or its turn<i class="work"></i>work<i class="fault"></i>fault<i class="failure"></i>failed</p>';
  return section(
    "Timeline",
    lines,
    (inner) =>
      `${key}<table class="timeline"><tr><th></th><th><div class="axis">${axis}</div></th></tr>${inner}</table>`,
  );
}

function failures(rows: Row[]): string {
  const causes = rows.flatMap(({ phase, label, reason = "Failed", message = "", lastFailure, step }) => {
    const heading = (note: string): string =>
      `<b>${escapeMarkup(label)}</b> <span class="note">${escapeMarkup(note)}</span>`;
    return [
      ...(phase === "Failed"
        ? [
            `${heading(step.phase === "Success" ? `${reason}, tolerated` : reason)}<pre>${escapeMarkup(message)}</pre>`,
          ]
        : []),
      ...(lastFailure
        ? [`${heading("the attempt before its last")}<pre>${escapeMarkup(lastFailure)}</pre>`]
        : []),
    ];
  });
  return section("Failures", causes);
}

function plots(step: StepReport): string {
  const figures = plotsOf(step).map(
    ({ title, svg }) => `<figure><figcaption>${escapeMarkup(title)}</figcaption>${svg}</figure>`,
  );
  return section(`Results of ${step.name}`, figures, (inner) => `<div class="plots">${inner}</div>`);
}

function stepTable(rows: Row[]): string {
  const lines = rows.map((row) => {
    const detail = [describeChild(row), row.step.assertion && `assertion: ${row.step.assertion}`]
      .filter(Boolean)
      .join("; ");
    const cell = (text: string, kind = "short"): string =>
      `<td class="${escapeMarkup(kind)}">${escapeMarkup(text)}</td>`;
    const cells = [
      cell(row.label, "label"),
      cell(row.step.action),
      cell(row.phase, `short ${row.phase}`),
      cell(timeTaken(row.waitSeconds)),
      cell(timeTaken(row.workSeconds)),
      cell(detail, ""),
    ];
    return `<tr>${cells.join("")}</tr>`;
  });
  const heading = ["Step", "Action", "Phase", "Wait", "Work", "Outputs and causes"]
    .map((text) => `<th>${text}</th>`)
    .join("");
  return section("Steps", lines, (inner) => `<table><tr>${heading}</tr>${inner}</table>`);
}

export function asPage(report: Report, now: number): string {
  const rows = rowsOf(report);
  const [name, phase, message] = [report.name, report.phase, report.message ?? ""].map(escapeMarkup);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${name}: ${phase}</title>
<style>${style}</style>
<h1>${name}</h1>
<p><b class="${phase}">${phase}</b>: ${message}<br>
<span class="note">${escapeMarkup(`Created ${report.creationTime} in ${report.namespace}; ${timeTaken(report.workSeconds)} in all.`)}</span></p>
${report.warnings.map((warning) => `<p class="note">Warning: ${escapeMarkup(warning)}</p>`).join("")}
${failures(rows)}
${report.steps.map(plots).join("")}
${timeline(report, rows, now)}
${stepTable(rows)}
</html>`;
}
