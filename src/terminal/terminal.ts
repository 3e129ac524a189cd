import { stripVTControlCharacters, styleText } from "node:util";
import type { Logger } from "../controller/environment.ts";
import { withAimedHints } from "./hints.ts";

type Style = Parameters<typeof styleText>[0];

/** Colours text, if the stream is a terminal that wants colour. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text, { validateStream: false }) : text;
}

/** Prints a line of a command's result to standard output. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Copies a log to a stream that stays open. Node's `pipeline` would leave its listeners there, and warn of the eleventh. */
export async function copyTo(
  output: NodeJS.WritableStream,
  chunks: AsyncIterable<Buffer> | Buffer[],
): Promise<void> {
  for await (const chunk of chunks)
    await new Promise<void>((resolve, reject) =>
      output.write(chunk, (error) => (error ? reject(error) : resolve())),
    );
}

/**
 * Prints progress, a warning or an error to standard error. Such text often quotes a pod or a file, so its escape
 * sequences and control characters are removed.
 */
export function printStderr(text: string): void {
  process.stderr.write(
    `${withAimedHints(text).replace(/[^\r\n\t]+|\r\n?/g, (part) => (part === "\r\n" ? "\n" : printable(part)))}\n`,
  );
}

const ignore = (): void => undefined;
const printFailure: Logger["warn"] = ({ error }, message) =>
  printStderr(`muster: ${message}: ${String(error)}`);

/** A logger that prints only warnings and errors, for commands that show their own progress. */
export const quietLog: Logger = { debug: ignore, info: ignore, warn: printFailure, error: printFailure };

/**
 * Makes untrusted text, such as a pod's output, safe to print: one line, with no escape sequences or control
 * characters.
 */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\s/g, " ")
    .replace(/\p{Cc}/gu, "\ufffd");
}

export function phaseStyle(phase: string | undefined): Style {
  const styles: Record<string, Style> = {
    Succeeded: "green",
    Success: "green",
    Failed: "red",
    Running: "cyan",
  };
  return styles[phase ?? ""] ?? "yellow";
}

/** Formats rows as a table, and pads every column but the last. The first row is the heading. */
export function table(rows: string[][]): string {
  const widths =
    rows[0]?.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0)) ??
    [];
  const lines = rows.map((row) =>
    row
      .map((cell, column) => (column < widths.length - 1 ? cell.padEnd(widths[column] ?? 0) : cell))
      .join("   ")
      .trimEnd(),
  );
  return lines.map((line, index) => (index === 0 ? paint("dim", line) : line)).join("\n");
}

/** Formats a duration briefly, such as `90s`, `5m3s`, `2h10m` or `3d`. */
export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${seconds % 60}s`;
  if (seconds < 172_800) return `${Math.floor(seconds / 3600)}h${Math.floor(seconds / 60) % 60}m`;
  return `${Math.floor(seconds / 86_400)}d`;
}
