/**
 * The agent holds all text as byte strings, in which each character is one byte. File names, variables and output need
 * not be UTF-8, and this way they pass through unchanged. In Node the same encoding is called `latin1`.
 */

export { bytesOf, textOf } from "#text";

export const lineBreak = 10;

export function joinBytes(pieces: Uint8Array[]): Uint8Array {
  if (pieces.length === 1) return pieces[0]!;
  const joined = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    joined.set(piece, at);
    at += piece.length;
  }
  return joined;
}

export function hexOf(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
