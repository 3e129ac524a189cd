import { jobIdLabel } from "../commands.ts";
import type { Stored } from "../terminal/view.ts";

/** What the shared commands know of the work that `sbatch` makes. */

/** Reads `ID`, or `ID_INDEX` for one job of an array. */
export function parseJobId(text: string): { labelSelector: string; index?: string } | undefined {
  const [, id, index] = /^(\d{1,9})(?:_(\d{1,9}))?$/.exec(text) ?? [];
  return id ? { labelSelector: `${jobIdLabel}=${id}`, index } : undefined;
}

/** Says what to do about a job that no node has room for. A job script is often written for larger nodes. */
export function adviceFor({ metadata, status }: Stored): string | undefined {
  if (!metadata.labels?.[jobIdLabel]) return undefined;
  const remedies = [
    /Insufficient cpu/.test(status?.message ?? "") && "--oversubscribe reserves no CPUs",
    /Insufficient memory/.test(status?.message ?? "") && "--mem=0 reserves no memory",
  ].filter(Boolean);
  return remedies.length > 0
    ? `If no node will have room, submit it again: ${remedies.join(", and ")}.`
    : undefined;
}
