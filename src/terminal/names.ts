/** A path as it is shown in a message. One with unusual characters is quoted, so that they can be seen. */
export function shown(path: string): string {
  return /[\p{C}\s"]/u.test(path) ? JSON.stringify(path) : path;
}

/** Lists some names, and says how many more there are. */
export function someOf(names: string[], most = 3): string {
  const more = names.length > most ? ` and ${names.length - most} more` : "";
  return `${names.slice(0, most).map(shown).join(", ")}${more}`;
}
