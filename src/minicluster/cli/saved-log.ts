import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus, messageOf } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { readSavedLog, type SavedLog } from "../controller/saved-log.ts";
import { type LineChoice, LineFilter, needsTasks } from "./line-filter.ts";
import { LineIndexReader } from "./line-index.ts";
import { describeUnknownLines } from "./missing.ts";

/** The operator saves a log again when the lead has stopped, which may be a moment after its pod has gone. */
const triesUntilComplete = 10;

/** The end of a deleted lead's log, if the operator has saved it and the user may read ConfigMaps. */
export async function findSavedLog(client: Client, cluster: KubeObject): Promise<SavedLog | undefined> {
  try {
    for (let tries = 1; ; tries++) {
      const saved = await readSavedLog(client, cluster);
      if (!saved || saved.isComplete || tries === triesUntilComplete) return saved;
      await pause(200);
    }
  } catch (error) {
    if (!hasStatus(error, 403)) printStderr(`muster: the saved log cannot be read: ${messageOf(error)}`);
    return undefined;
  }
}

/** The lines of a saved log, each with its line break. */
export function linesOf({ text }: SavedLog): Buffer[] {
  const lines = text.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
  return lines.map((line) => Buffer.from(line, "latin1"));
}

/** The lines of a saved log that the user has chosen, and a remark if the tasks of some are not known. */
export function chosenLinesOf(saved: SavedLog, choice: LineChoice): { lines: Buffer[]; remark?: string } {
  const lines: Buffer[] = [];
  const filter = new LineFilter(choice, (_, line) => lines.push(line));
  const index = new LineIndexReader((line, task) => filter.add(1, line, task));
  for (const line of linesOf(saved)) index.add(line);
  index.finish(saved.lineIndex);
  return {
    lines,
    remark: needsTasks(choice) && index.unknownLines ? describeUnknownLines(index.unknownLines) : undefined,
  };
}

/** Says what the last `tail` lines of a saved log lack, or nothing if they lack nothing. */
export function describeGaps(saved: SavedLog, tail = Number.POSITIVE_INFINITY): string | undefined {
  const count = linesOf(saved).length;
  const gaps = [
    saved.isCut &&
      tail > count &&
      (count === 1 ? "only the end of its output was saved" : `only its last ${count} lines were saved`),
    !saved.isComplete && "what it printed as it stopped may be missing",
  ].filter(Boolean);
  return gaps.length > 0 ? `${saved.pod} was deleted, and ${gaps.join(", and ")}` : undefined;
}
