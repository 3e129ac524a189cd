import { printable, table } from "../terminal/terminal.ts";
import { asJunit } from "./junit.ts";
import { describeRecord } from "./record.ts";
import { type Fact, type Report, rowsOf } from "./report.ts";
import { scalingTable } from "./scaling.ts";
import { describeOutcome, isNumeric, labelOf, lengthOf, plainText, timeTaken } from "./text.ts";

function partTable(report: Report): string {
  const { own, parts, typeHeading } = report;
  const noun = (!own && parts.length > 0 && report.noun) || "name";
  const rows = rowsOf(report).map((row) => [
    labelOf(row),
    ...(typeHeading ? [row.type ?? ""] : []),
    row.isTolerated ? `${row.phase} (tolerated)` : row.phase,
    timeTaken(row.waitSeconds),
    timeTaken(row.workSeconds),
    describeOutcome(row),
  ]);
  const heading = [noun, ...(typeHeading ? [typeHeading] : []), "phase", "wait", "work", "detail"];
  return textTable([heading, ...rows]);
}

function textTable([heading = [], ...rows]: string[][]): string {
  return table([heading.map((text) => text.toUpperCase()), ...rows.map((row) => row.map(printable))]);
}

function factLines(facts: Fact[]): string[] {
  return facts.map(({ label, value, note }) => printable(`${label}: ${value}${note ? ` (${note})` : ""}`));
}

function asTable(report: Report): string {
  const { kind, whole, figures = [], remarks = [], warnings, stages = [], record } = report;
  const spent = stages.map((stage) => `${stage.label} ${lengthOf(stage)}`).join(", ");
  const lastLines = whole.output?.trim() ? plainText(whole.output).trimEnd().split("\n") : [];
  const blocks = [
    [
      `${kind.toLowerCase()}/${whole.name}  ${printable([whole.phase, whole.message].filter(Boolean).join(": "))}`,
      ...lastLines.map((line) => `  | ${printable(line)}`),
      ...warnings.map((warning) => `warning: ${printable(warning)}`),
    ],
    [
      ...factLines([...figures, ...(spent ? [{ label: "Time", value: spent }] : [])]),
      ...remarks.map(printable),
    ],
    [partTable(report)],
    ...(report.sweeps ?? []).map((sweep) => [scalingTable(sweep)]),
    ...(report.tables ?? []).map(({ rows }) => [textTable(rows)]),
    factLines(describeRecord(record)),
  ];
  return blocks
    .map((lines) => lines.join("\n"))
    .filter(Boolean)
    .join("\n\n");
}

/** A spreadsheet would run a cell that begins like a formula, so such text gets an apostrophe before it. */
function csvCell(value: string | number | undefined = ""): string {
  const text = plainText(String(value));
  const inert = /^[\s=+\-@]/.test(text) && !isNumeric(text) ? `'${text}` : text;
  return /[",;\n\t]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

const csvFields = [
  "phase",
  "attempts",
  "creationTime",
  "startTime",
  "completionTime",
  "waitSeconds",
  "workSeconds",
  "reason",
  "message",
] as const;

/** These columns are there only if a row has them. They come last, so that the others keep their positions. */
const optionalCsvFields = ["exitCode", "cpuSeconds", "peakMemoryBytes", "speedUp", "efficiency"] as const;

function asCsv(report: Report): string {
  const rows = rowsOf(report);
  const named = (["matrix", "outputs"] as const).flatMap((part) =>
    [...new Set(rows.flatMap((row) => Object.keys(row[part] ?? {})))].map((name) => ({ part, name })),
  );
  const optional = optionalCsvFields.filter((field) => rows.some((row) => row[field] !== undefined));
  const lines = [
    [
      ...Object.keys(rows[0]!.keys),
      ...csvFields,
      ...named.map(({ part, name }) => `${part}.${name}`),
      ...optional,
    ],
    ...rows.map((row) => [
      ...Object.values(row.keys),
      ...csvFields.map((field) => row[field]),
      ...named.map(({ part, name }) => new Map(Object.entries(row[part] ?? {})).get(name)),
      ...optional.map((field) => row[field]),
    ]),
  ];
  return lines.map((cells) => cells.map(csvCell).join()).join("\n");
}

function asJson({ kind, namespace, whole: { name, ...outcome }, warnings, record, data }: Report): string {
  return JSON.stringify({ kind, name, namespace, ...outcome, warnings, record, ...data }, undefined, 2);
}

export async function formatReport(report: Report, format: string, now: number): Promise<string> {
  if (format === "html") return (await import("./page/page.ts")).asPage(report, now);
  return ({ json: asJson, csv: asCsv, junit: asJunit }[format] ?? asTable)(report);
}
