function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The text to send to a shell, for a script with these arguments and variables. It is one `{ }` group, so a shell that
 * receives only part of it runs nothing.
 */
export function scriptText(
  body: string,
  command: string[],
  variables: Record<string, string | number | undefined>,
): string {
  const settings = Object.entries(variables).flatMap(([name, value]) =>
    value === undefined ? [] : [`muster_${name}=${quote(String(value))}`],
  );
  return `{ set -- ${command.map(quote).join(" ")}\n${settings.join(" ")}\n${body}}\n`;
}
