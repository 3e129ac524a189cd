import { duration, paint, printable, table } from "../../../terminal/terminal.ts";
import { jobName } from "../../names.ts";
import type { StoredCall } from "../api/call.ts";
import type { TargetResult } from "../api/status.ts";

function elapsed({ startTime, completionTime }: TargetResult, now: number): string {
  const ms = (completionTime ? Date.parse(completionTime) : now) - Date.parse(startTime ?? "");
  if (Number.isNaN(ms)) return "";
  return completionTime && ms < 10_000 ? `${(ms / 1000).toFixed(2)}s` : duration(ms);
}

function linesOf(text: string | undefined, most: number): string[] {
  const lines = text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
  return lines.slice(Math.max(0, lines.length - most)).map(printable);
}

/**
 * The lines of a job's OUTPUT column: why it failed, unless its exit code already says so, and then the end
 * of each stream.
 */
function outputOf({ exitCode, message, stdout, stderr, truncated }: TargetResult, most: number): string[] {
  const isPlain = new RegExp(`^exited with ${exitCode}(, in the last of|, which is not in|$)`).test(
    message ?? "",
  );
  return [
    ...(message && !isPlain ? [paint("red", printable(message))] : []),
    ...(truncated && most === Infinity ? [paint("dim", "(earlier output is not kept)")] : []),
    ...linesOf(stdout, most),
    ...linesOf(stderr, most).map((line) => `${paint("dim", "stderr:")} ${line}`),
  ];
}

function stateOf({ phase, reason }: TargetResult, waiting: string): string {
  if (phase === "Pending" && reason) return "Retrying";
  return reason && reason !== "CommandFailed" ? reason : (phase ?? waiting);
}

/** Formats a table with a row for each job, and up to `most` lines of each of its streams. */
export function resultTable({ metadata, spec, status }: StoredCall, most: number, now: number): string {
  const waiting = status?.completionTime ? "NotStarted" : "Queued";
  const rows = (status?.results ?? []).flatMap((result, index) => {
    const [first = "", ...rest] = outputOf(result, most);
    const { target, exitCode, attempts } = result;
    const state = stateOf(result, waiting) + (spec?.retryUnknown && attempts ? ` (try ${attempts})` : "");
    return [
      [jobName(metadata.name, index), target, state, String(exitCode ?? ""), elapsed(result, now), first],
      ...rest.map((line) => ["", "", "", "", "", line]),
    ];
  });
  return table([["JOB", "TARGET", "RESULT", "EXIT", "TIME", "OUTPUT"], ...rows]);
}
