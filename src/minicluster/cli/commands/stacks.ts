import type { Services } from "../../../commands.ts";
import { describeSilence, describeStacks } from "../../../protocol/tasks/stacks.ts";
import type { ConnectionFlags } from "../../../terminal/options.ts";
import type { Format } from "../../../terminal/serialize.ts";
import { print, printable, printStderr } from "../../../terminal/terminal.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { withSurveys } from "../tasks/surveys.ts";
import { serializeSurvey } from "./top.ts";

/** How long the debuggers in each pod may take in all. */
const stackSeconds = 60;
const usualGroups = 20;

export async function stacks(
  services: Services,
  target: string,
  flags: ConnectionFlags & { output?: Format; all?: boolean },
): Promise<void> {
  const { client, object } = await services.find(miniClusters, target, flags);
  const survey = await withSurveys(client, object, (surveys) => surveys.take({ stackSeconds }));
  if (flags.output) return print(serializeSurvey(survey, flags.output));
  const { tasks, activity, whyNoStack, isSaved } = survey;
  const groups = describeStacks(tasks, flags.all ? Infinity : usualGroups);
  const nothing = [`${object.metadata.name}: no task is running`, activity].filter(Boolean).join("; ");
  print(groups.map((lines) => lines.map(printable).join("\n")).join("\n\n") || printable(nothing));
  const notes = [
    isSaved && "these are the tasks as they were just before they were stopped",
    describeSilence(survey),
    whyNoStack && `a task without a stack shows what the kernel says of it, since ${whyNoStack}`,
  ];
  for (const note of notes) if (note) printStderr(`muster: ${note}`);
}
