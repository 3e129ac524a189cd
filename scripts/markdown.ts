export function code(text: unknown): string {
  return `\`${String(text)}\``;
}

export function table(heading: string[], rows: (string | undefined)[][]): string {
  return [heading, heading.map(() => "---"), ...rows]
    .map((row) => `| ${row.map((cell = "") => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}
