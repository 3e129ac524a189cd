import type { Outcome, Part, Report } from "./report.ts";
import { assignments, causeAndOutput, element, escapeMarkup, firstLine, labelOf } from "./text.ts";

/** The element for each phase that has ended. What has not ended is an error, so that CI never passes it. */
const results: Record<string, string> = {
  Success: "",
  Succeeded: "",
  Deleted: "",
  Failed: "failure",
  Stopped: "skipped",
  Skipped: "skipped",
};

type Case = Outcome & Pick<Part, "isTolerated"> & { title: string; remark?: string };

function resultOf({ phase, isTolerated }: Case): string {
  return isTolerated ? "skipped" : (results[phase] ?? "error");
}

function testCase(each: Case, classname: string): string {
  const result = resultOf(each);
  const prefix = each.isTolerated ? "a tolerated failure: " : result === "error" ? "it has not ended: " : "";
  const message = prefix + (firstLine(each.message) || each.phase);
  const type = result === "failure" ? each.reason : undefined;
  const output = [assignments(each.outputs), !result && each.output].filter(Boolean).join("\n");
  return element(
    "testcase",
    { classname, name: each.title, time: each.workSeconds ?? 0 },
    result && element(result, { message, type }, escapeMarkup(causeAndOutput(each))),
    output && element("system-out", {}, escapeMarkup(output)),
    !result && each.remark && element("system-err", {}, escapeMarkup(each.remark)),
  );
}

/**
 * Formats a test case for each part, and one for the whole. Only that last case shows a broken assertion or an invalid
 * spec. A parent that never ends is judged by its runs.
 */
export function asJunit({ kind, whole, parts, own, isEndless, warnings }: Report): string {
  // A success may say that outputs were left out or lost.
  const cases: Case[] = parts.map((part) => ({ ...part, title: labelOf(part), remark: part.message }));
  const isOwnWork = !!own || parts.length === 0;
  if (!isEndless || isOwnWork || whole.phase === "Failed")
    cases.push({
      ...whole,
      title: `the whole ${kind}`,
      remark: warnings.join("\n"),
      workSeconds: isOwnWork ? whole.workSeconds : undefined,
    });
  const [failures, errors, skipped] = ["failure", "error", "skipped"].map(
    (result) => cases.filter((each) => resultOf(each) === result).length,
  );
  const totals = { name: whole.name, tests: cases.length, failures, errors, time: whole.workSeconds };
  const suite = element(
    "testsuite",
    { ...totals, skipped, timestamp: whole.creationTime?.slice(0, -1) },
    `\n${cases.map((each) => testCase(each, whole.name)).join("\n")}\n`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", totals, `\n${suite}\n`)}`;
}
