/**
 * The size of a character in stored JSON. The API server writes control characters, `<`, `>`, `&` and the
 * Unicode line separators as six-byte escapes.
 */
function storedSize(character: string): number {
  if (/["\\\n\r\t]/.test(character)) return 2;
  return character < " " || /[<>&\u2028\u2029]/.test(character) ? 6 : Buffer.byteLength(character);
}

/** The longest end of a text whose stored size fits the budget. */
export function tailWithin(text: string, budget: number): { text: string; size: number } {
  const characters = [...text];
  let size = 0;
  const cut = characters.findLastIndex((character) => (size += storedSize(character)) > budget);
  return { text: characters.slice(cut + 1).join(""), size: Math.min(size, budget) };
}

/** The bytes that a value takes in stored JSON. */
export function storedSizeOf(value: unknown): number {
  const json = JSON.stringify(value);
  return Buffer.byteLength(json) + 5 * (json.match(/[<>&\u2028\u2029]/g)?.length ?? 0);
}

/** The longest start of a text whose stored size fits the budget. */
export function headWithin(text: string, budget: number): string {
  if (text.length * 6 <= budget) return text;
  const characters = [...text.slice(0, budget + 1)];
  let size = 0;
  const cut = characters.findIndex((character) => (size += storedSize(character)) > budget);
  return cut < 0 ? text : `${characters.slice(0, cut).join("")}…`;
}
