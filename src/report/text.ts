import { stripVTControlCharacters } from "node:util";
import { duration } from "../terminal/terminal.ts";
import type { Outcome, Part, Span } from "./report.ts";

/** How the formats write text and numbers. */

/** What a terminal would show of a program's output: no colour codes, and only the last state of a progress bar. */
export function plainText(text: string): string {
  return (
    // Node takes only part of a link or a window title for an escape sequence.
    // eslint-disable-next-line no-control-regex
    stripVTControlCharacters(text.replace(/\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)/g, ""))
      .split("\n")
      .map((line) => line.split("\r").findLast(Boolean) ?? "")
      .join("\n")
  );
}

/** Makes text safe between tags and in quoted attributes. XML has no way to write most control characters. */
export function escapeMarkup(text: string): string {
  return plainText(text)
    .replace(/[^\t\n\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, "\ufffd")
    .replace(/[&<>"'\t\n]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** An element of HTML, SVG or XML. Its attributes are escaped here, and its content must be markup already. */
export function element(
  tag: string,
  attributes: Record<string, string | number | undefined>,
  ...content: (string | false | undefined)[]
): string {
  const written = Object.entries(attributes).flatMap(([name, value]) =>
    value === undefined ? [] : [` ${name}="${escapeMarkup(String(value))}"`],
  );
  return `<${tag}${written.join("")}>${content.filter(Boolean).join("")}</${tag}>`;
}

export function isNumeric(text: string | undefined): boolean {
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text ?? "") && Number.isFinite(Number(text));
}

/** Fortran and printf pad their numbers. */
export function withTrimmedNumbers(outputs: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(outputs).map(([name, value]) => [name, isNumeric(value.trim()) ? value.trim() : value]),
  );
}

/** A short time keeps its milliseconds, if it was measured that closely. */
export function timeTaken(seconds: number | undefined): string {
  if (seconds === undefined) return "";
  return seconds < 120 && !Number.isInteger(seconds) ? `${seconds.toFixed(3)}s` : duration(seconds * 1000);
}

/** Only work is timed to the millisecond. */
export function lengthOf({ kind, from, to }: Span): string {
  return kind === "work" ? timeTaken((to - from) / 1000) : duration(to - from);
}

export function cpuTime(seconds: number | undefined): string {
  return seconds !== undefined && seconds < 120 ? `${seconds.toFixed(2)}s` : timeTaken(seconds);
}

export function writtenTime(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

export function memorySize(bytes: number | undefined): string {
  if (bytes === undefined) return "";
  const [amount, unit] = bytes < 2 ** 30 ? [bytes / 2 ** 20, "MiB"] : [bytes / 2 ** 30, "GiB"];
  return `${Number(amount.toFixed(amount < 100 ? 1 : 0))} ${unit}`;
}

export function firstLine(text = ""): string {
  return text.split("\n", 1)[0] ?? "";
}

export function assignments(values: Record<string, string> = {}): string {
  return Object.entries(values)
    .map((pair) => pair.join("="))
    .join(" ");
}

export function labelOf({ label, matrix }: Part): string {
  return `${label} ${assignments(matrix)}`.trim();
}

/** What to say of an outcome in one line: its attempt, its outputs, and its wait or its failure. */
export function describeOutcome({ attempts = 0, outputs, message }: Partial<Outcome>): string {
  return [attempts > 1 && `attempt ${attempts}`, assignments(outputs), plainText(firstLine(message))]
    .filter(Boolean)
    .join("; ");
}

/** The cause of a failure, with the last lines of output below it. */
export function causeAndOutput({ message, output }: Outcome): string {
  return [message, output?.trimEnd()].filter(Boolean).join("\n");
}
