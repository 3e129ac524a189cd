import { createHash } from "node:crypto";

/**
 * Fits a name into the 63 characters of a label value or a Job's name. A longer name is cut, and ends in its
 * hash.
 */
export function shortName(name: string): string {
  if (name.length <= 63) return name;
  const start = name.slice(0, 54).replace(/[-.]+$/, "");
  return `${start}-${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}
