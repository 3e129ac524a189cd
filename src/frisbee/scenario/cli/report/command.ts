import type { Services } from "../../../../commands.ts";
import type { ConnectionFlags } from "../../../../terminal/options.ts";
import { print, printStderr } from "../../../../terminal/terminal.ts";
import { hasFinished } from "../../../../terminal/view.ts";
import { scenarios } from "../../api/status.ts";
import { formatReport } from "./formats.ts";

export async function report(
  services: Services,
  name: string,
  flags: ConnectionFlags & { output: string },
): Promise<void> {
  const { object } = await services.find(scenarios, name, flags);
  if (!hasFinished(object))
    printStderr(`muster: ${object.metadata.name} has not ended, so this report is not final`);
  print(await formatReport(object, flags.output));
}
