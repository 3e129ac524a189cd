import { describeRecord } from "../record.ts";
import { type Fact, hasSucceeded, type Part, type Report, rowsOf } from "../report.ts";
import {
  causeAndOutput,
  describeOutcome,
  element,
  escapeMarkup,
  firstLine,
  labelOf,
  timeTaken,
  writtenTime,
} from "../text.ts";
import { textElement } from "./marks.ts";
import style from "./page.css";
import { withShortNames } from "./short-names.ts";
import { drawSweep } from "./sweep.ts";
import { drawFacts, drawTable } from "./table.ts";
import { drawActivity, drawTimeline, trackOf, trackOfSpan } from "./timeline.ts";

/** The report as one page. It has no script and loads nothing, so it can be mailed or kept by a CI system. */

const mostQuotes = 20;

function section(title: string, content: string): string {
  return content.trim() && element("section", {}, textElement("h2", title), content);
}

function capitalized(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

function header({ kind, namespace, whole, warnings, isEndless }: Report, now: number): string {
  const { name, phase, message, creationTime, completionTime } = whole;
  const origin = `${kind} in ${namespace}${creationTime ? `, created ${writtenTime(Date.parse(creationTime))}` : ""}`;
  const hasEnded = !!completionTime || hasSucceeded(whole) || phase === "Failed";
  return element(
    "header",
    {},
    textElement("p", origin, "note"),
    element("div", { class: "title" }, textElement("h1", name), textElement("span", phase, `phase ${phase}`)),
    message && textElement("p", firstLine(message), "message"),
    !hasEnded &&
      textElement(
        "p",
        `${isEndless ? "" : "It has not ended. "}This is its state at ${writtenTime(now)}.`,
        "note",
      ),
    ...warnings.map((warning) => textElement("p", `Warning: ${warning}`, "warning")),
  );
}

/** The figures of a kind that brings none of its own. */
function commonFigures({ whole, parts, isEndless }: Report, now: number): Fact[] {
  const { creationTime = "", completionTime, waitSeconds, workSeconds } = whole;
  const count = (isCounted: (part: Part) => boolean): number => parts.filter(isCounted).length;
  const failed = count(({ phase }) => phase === "Failed");
  const tolerated = count(({ isTolerated }) => !!isTolerated);
  const seconds = Math.round(
    ((completionTime ? Date.parse(completionTime) : now) - Date.parse(creationTime)) / 1000,
  );
  const figures =
    parts.length === 0
      ? [
          { label: "Work", value: timeTaken(workSeconds) },
          { label: "Wait", value: timeTaken(waitSeconds) },
        ]
      : [
          {
            label: "Succeeded",
            value: `${count((part) => hasSucceeded(part) || part.phase === "Deleted")} of ${parts.length}`,
          },
          {
            label: "Failed",
            value: failed ? String(failed) : "",
            note: tolerated ? `${tolerated} tolerated` : undefined,
          },
        ];
  return [...figures, { label: "In all", value: isEndless ? "" : timeTaken(seconds) }].filter(
    ({ value }) => value,
  );
}

interface Quote {
  title: string;
  note?: string;
  text: string;
}

function quotes(all: Quote[], className: string): string {
  const shown = all
    .slice(0, mostQuotes)
    .map(({ title, note, text }) =>
      element(
        "div",
        { class: `quote ${className}` },
        element("h3", {}, escapeMarkup(title), note && ` ${textElement("span", note, "note")}`),
        textElement("pre", text),
      ),
    );
  const rest = all.length > mostQuotes ? `There are ${all.length - mostQuotes} more, which -o json has.` : "";
  return shown.join("\n") + (rest && textElement("p", rest, "note"));
}

function failuresOf(rows: Part[]): Quote[] {
  // A failure that ended the work comes before those that were tolerated, since only so many are shown.
  return rows
    .toSorted((a, b) => Number(!!a.isTolerated) - Number(!!b.isTolerated))
    .flatMap((row) => {
      const [title, { reason, isTolerated, lastFailure }] = [labelOf(row), row];
      const note = [row.type, reason, row.note, isTolerated && "tolerated"].filter(Boolean).join(", ");
      return [
        ...(row.phase === "Failed" ? [{ title, note, text: causeAndOutput(row) }] : []),
        ...(lastFailure ? [{ title, note: "the attempt before its last", text: lastFailure }] : []),
      ];
    });
}

function partTable({ noun = "part", typeHeading = "" }: Report, parts: Part[]): string {
  const rows = parts.map((part) => [
    ...[part.label, part.type ?? "", part.phase, timeTaken(part.waitSeconds), timeTaken(part.workSeconds)],
    [part.isTolerated && "tolerated", describeOutcome(part), part.note].filter(Boolean).join("; "),
  ]);
  return drawTable([
    [capitalized(noun), capitalized(typeHeading), "Phase", "Wait", "Work", "Detail"],
    ...rows,
  ]);
}

export function asPage(report: Report, now: number): string {
  const { whole, parts, sweeps = [], stages, noun = "part" } = report;
  const points = new Map(
    sweeps.flatMap((sweep) =>
      withShortNames(sweep.points).map((short, index) => [sweep.points[index]!, short] as const),
    ),
  );
  const rows = rowsOf(report).map((row) => points.get(row) ?? row);
  const printed = rows.flatMap((row) =>
    row.phase !== "Failed" && row.output?.trim()
      ? [{ title: labelOf(row), note: row.type, text: row.output.trimEnd() }]
      : [],
  );
  const outputs = Object.entries(whole.outputs ?? {}).map(([label, value]) => ({ label, value }));
  const origin = report.isEndless ? undefined : whole.creationTime;
  const body = [
    header(report, now),
    drawFacts(report.figures ?? commonFigures(report, now), "figures"),
    ...(report.remarks ?? []).map((remark) => textElement("p", remark, "remark")),
    section("Failures", quotes(failuresOf(rows), "failure")),
    section("Outputs", drawFacts(outputs, "facts")),
    ...sweeps.map((sweep) => section(`Results of ${sweep.name}`, drawSweep(sweep))),
    section("During the work", drawActivity(report, now)),
    stages
      ? section("Where the time went", drawTimeline(stages.map(trackOfSpan)))
      : section(
          "Timeline",
          drawTimeline(
            rows.map((row) => trackOf(row, labelOf(row), now)),
            { origin },
          ),
        ),
    section(
      `${capitalized(noun)}s`,
      partTable(
        report,
        parts.filter((part) => !points.has(part)),
      ),
    ),
    ...(report.tables ?? []).map(({ title, rows }) => section(title, drawTable(rows))),
    section("End of the output", quotes(printed, "")),
    section("What was run", drawFacts(describeRecord(report.record), "facts")),
  ];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
${textElement("title", `${whole.name}: ${whole.phase}`)}
<style>${style}</style>
<main>
${body.filter(Boolean).join("\n")}
</main>
</html>`;
}
