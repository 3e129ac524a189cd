import { printable, table } from "../../../../terminal/terminal.ts";
import type { StoredScenario } from "../../api/status.ts";
import { firstLine } from "../../api/steps.ts";
import { describeChild, describeOutputs } from "../graph.ts";
import type { Report } from "./report.ts";
import { escapeMarkup, isNumeric, reportOf, rowsOf, timeTaken } from "./report.ts";

function asTable(report: Report): string {
  const rows = rowsOf(report).map((row) =>
    [
      row.label,
      row.step.action,
      row.phase,
      timeTaken(row.waitSeconds),
      timeTaken(row.workSeconds),
      describeChild(row),
    ].map(printable),
  );
  const heading = `scenario/${report.name}  ${printable([report.phase, report.message].filter(Boolean).join(": "))}`;
  return `${heading}\n\n${table([["STEP", "ACTION", "PHASE", "WAIT", "WORK", "DETAIL"], ...rows])}`;
}

/** A spreadsheet would run a cell that begins like a formula, so such text gets an apostrophe before it. */
function csvCell(value: string | number | undefined = ""): string {
  const text = String(value);
  const inert = /^[\s=+\-@]/.test(text) && !isNumeric(text) ? `'${text}` : text;
  return /[",;\r\n\t]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function asCsv(report: Report): string {
  const rows = rowsOf(report);
  const fields = [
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
  const named = (["matrix", "outputs"] as const).flatMap((part) =>
    [...new Set(rows.flatMap((row) => Object.keys(row[part])))].map((name) => ({ part, name })),
  );
  const lines = [
    ["step", "action", "child", ...fields, ...named.map(({ part, name }) => `${part}.${name}`)],
    ...rows.map((row) => [
      ...[row.step.name, row.step.action, row.name],
      ...fields.map((field) => row[field]),
      ...named.map(({ part, name }) => new Map(Object.entries(row[part])).get(name)),
    ]),
  ];
  return lines.map((cells) => cells.map(csvCell).join()).join("\n");
}

function element(tag: string, attributes: Record<string, string | number | undefined>, content = ""): string {
  const written = Object.entries(attributes).flatMap(([name, value]) =>
    value === undefined ? [] : [` ${name}="${escapeMarkup(String(value))}"`],
  );
  return `<${tag}${written.join("")}>${content}</${tag}>`;
}

/** The element for each phase that is no success. What has not ended is an error, so that CI never passes it. */
const junitResults: Record<string, string | undefined> = {
  Waiting: "error",
  Pending: "error",
  Running: "error",
  Failed: "failure",
  Stopped: "skipped",
  Skipped: "skipped",
};

/**
 * Formats a test case for each child, and one for the whole Scenario. Only that last case shows a broken assertion or
 * an invalid spec.
 */
function asJunit(report: Report): string {
  const whole = { ...report, label: "the whole Scenario", outputs: {}, workSeconds: undefined };
  const cases = [...rowsOf(report), whole].map((row) => {
    const isTolerated = row.phase === "Failed" && "step" in row && row.step.phase === "Success";
    const result = isTolerated ? "skipped" : junitResults[row.phase];
    const prefix = isTolerated ? "a tolerated failure: " : result === "error" ? "it has not ended: " : "";
    const message = prefix + (firstLine(row.message) || row.phase);
    const content = [
      result &&
        element(
          result,
          { message, type: result === "failure" ? row.reason : undefined },
          escapeMarkup(row.message ?? ""),
        ),
      describeOutputs(row) && element("system-out", {}, escapeMarkup(describeOutputs(row))),
      // A success may say that outputs were left out or lost.
      !result && "step" in row && row.message && element("system-err", {}, escapeMarkup(row.message)),
    ];
    return {
      result,
      text: element(
        "testcase",
        { classname: report.name, name: row.label, time: row.workSeconds ?? 0 },
        content.filter(Boolean).join(""),
      ),
    };
  });
  const [failures, errors, skipped] = ["failure", "error", "skipped"].map(
    (kind) => cases.filter(({ result }) => result === kind).length,
  );
  const totals = { name: report.name, tests: cases.length, failures, errors, time: report.workSeconds };
  const suite = element(
    "testsuite",
    { ...totals, skipped, timestamp: report.creationTime?.slice(0, -1) },
    `\n${cases.map(({ text }) => text).join("\n")}\n`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", totals, `\n${suite}\n`)}`;
}

export async function formatReport(scenario: StoredScenario, format: string): Promise<string> {
  const now = Date.now();
  const report = reportOf(scenario, now);
  if (format === "html") return (await import("./page.ts")).asPage(report, now);
  if (format === "json") return JSON.stringify(report, undefined, 2);
  return (format === "csv" ? asCsv : format === "junit" ? asJunit : asTable)(report);
}
