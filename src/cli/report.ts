import { scenario } from "../frisbee/scenario/index.ts";
import { print, printStderr } from "../terminal/terminal.ts";
import { hasFinished } from "../terminal/view.ts";
import type { ConnectionFlags } from "./connection.ts";
import { connect } from "./connection.ts";
import { findTarget } from "./target.ts";

export async function report(target: string, flags: ConnectionFlags & { output: string }): Promise<void> {
  const { client, namespace } = connect(flags);
  const { view, object } = await findTarget(client, namespace, target, [scenario]);
  if (!hasFinished(object))
    printStderr(`muster: ${object.metadata.name} has not ended, so this report is not final`);
  print(await view.report!(object, flags.output));
}
