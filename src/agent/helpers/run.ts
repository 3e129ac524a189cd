import { lastNameOf, parentOf } from "../system/files.ts";
import { host } from "../system/host.ts";

/** `socketPath` is the agent's, if the helper was run through one of the files that `install.ts` makes. */
export type Helper = (args: string[], socketPath: string) => Promise<unknown> | void;

/** Runs one of a script's helpers. The first argument is its name, or the path of its file. */
export async function runHelper(helpers: Record<string, Helper>): Promise<void> {
  const [path = "", ...args] = host.args;
  await helpers[lastNameOf(path)]!(args, `${parentOf(parentOf(path))}/socket`);
  host.exit(0);
}
