import { textOf } from "../../protocol/bytes.ts";
import { splitAssignment } from "../../protocol/fields.ts";
import type { Pod } from "../pod.ts";
import { exists, readText, withFile, writeFile } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";

/** The room for the outputs in the report. */
const room = 1024;

/** Calls `take` for each line of a file, which may be far larger than the agent should hold. A long line is cut. */
function forEachLine(path: string, take: (line: string) => void): void {
  withFile(host.open(path, "rn"), (file) => {
    let rest = "";
    for (let bytes; (bytes = host.read(file, 65_536))?.length; ) {
      const lines = (rest + textOf(bytes)).split("\n");
      rest = lines.pop()!.slice(0, 2 * room);
      for (const line of lines) take(line);
    }
    if (rest) take(rest);
  });
}

/** The file `$MUSTER_OUTPUTS`, whose `NAME=value` lines become `status.outputs`. */
export class Outputs {
  readonly #path: string;
  /** What the hooks wrote before the first attempt. */
  #ofHooks: string | undefined;

  constructor(private readonly pod: Pod) {
    this.#path = `${pod.stateFolder}/outputs`;
  }

  /** Each attempt starts with the outputs that the hooks wrote, and with none of an earlier attempt's. */
  beginAttempt(): void {
    const ofHooks = this.#ofHooks;
    if (ofHooks === undefined) this.#ofHooks = readText(this.#path) ?? "";
    else if (exists(this.#path)) orNothing(() => writeFile(this.#path, ofHooks.replace(/(?<=[^\n])$/, "\n")));
  }

  /** Reports the last value of each name. A value that does not fit is left out, and is never cut short. */
  report(): void {
    const values = new Map<string, string>();
    let leftOut: string | undefined;
    const take = (line: string): void => {
      const [name, value] = splitAssignment(line.replace(/\r$/, ""));
      if (/^[A-Za-z_]\w*=/.test(line) && (values.size < room || values.has(name))) values.set(name, value);
      else leftOut ||= name;
    };
    orNothing(() => forEachLine(this.#path, take));
    let size = 0;
    const fitting = [...values].filter(([name, value]) => {
      const fits = size + name.length + value.length + 1 < room;
      if (fits) size += name.length + value.length + 2;
      else leftOut ||= name;
      return fits;
    });
    this.pod.addToReport({ outputs: Object.fromEntries(fitting), outputsLeftOut: leftOut?.slice(0, 40) });
  }
}
