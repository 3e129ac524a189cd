import { createHash } from "node:crypto";

/** A name as a label's value or a Job's name, which hold 63 characters. A longer one ends in its hash. */
export function shortName(name: string): string {
  if (name.length <= 63) return name;
  const start = name.slice(0, 54).replace(/[-.]+$/, "");
  return `${start}-${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}
