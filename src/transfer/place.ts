import { rename } from "node:fs/promises";
import { join } from "node:path";
import { someOf } from "../terminal/names.ts";
import { printStderr } from "../terminal/terminal.ts";
import { moveToFreeName, planPlacement } from "./merge.ts";
import { bytesOf } from "./raw-names.ts";

/** Where a download goes. */
export interface Place {
  /** The job's name. It names the folder that takes the files if they would replace local ones. */
  name: string;
  /** The local folder. */
  to: string;
  overwrite?: boolean;
}

/**
 * Moves downloaded files into the local folder, or all into a new one below it. Resolves with where they are. The files
 * in `replaceable` may be replaced without `overwrite`.
 */
export async function place(
  merged: string,
  { name, to, overwrite }: Place,
  replaceable = new Set<string>(),
): Promise<string> {
  const { added, changed, blocked } = await planPlacement(merged, to);
  const inTheWay = [...blocked, ...changed.filter((path) => !overwrite && !replaceable.has(path))];
  if (inTheWay.length > 0) {
    const remedy = blocked.length > 0 ? "" : "; --overwrite would replace what is there";
    printStderr(
      `muster: the download would replace ${someOf(inTheWay)}, so all of it goes to a new folder${remedy}`,
    );
    return moveToFreeName(merged, to, name);
  }
  for (const path of [...added, ...changed])
    await rename(bytesOf(join(merged, path)), bytesOf(join(to, path)));
  if (changed.length > 0) printStderr(`Replaced ${someOf(changed)}.`);
  return to;
}
