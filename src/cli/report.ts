import { formatReport } from "../report/formats.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { print, printStderr } from "../terminal/terminal.ts";
import { hasFinished } from "../terminal/view.ts";
import { connect } from "./connection.ts";
import { statusRefresher } from "./fresh-status.ts";
import { findTarget } from "./target.ts";

export async function report(target: string, flags: ConnectionFlags & { output: string }): Promise<void> {
  const { client, namespace } = connect(flags);
  const found = await findTarget(client, namespace, target);
  const scope = { client, namespace, name: found.object.metadata.name, isWatching: false };
  const refresh = await statusRefresher({ ...scope, signal: new AbortController().signal }, found, [
    found.object,
  ]);
  const object = refresh(found.object);
  const now = Date.now();
  const made = await (await found.kind.loadReporter!()).reportOf(object, now, client);
  if (!hasFinished(object) && !made.isEndless)
    printStderr(`muster: ${object.metadata.name} has not ended, so this report is not final`);
  print(await formatReport(made, flags.output, now));
}
