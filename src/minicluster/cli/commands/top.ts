import type { Services } from "../../../commands.ts";
import { pause } from "../../../kube/backoff.ts";
import { isTransient, messageOf } from "../../../kube/errors.ts";
import { findDifferences } from "../../../protocol/tasks/differences.ts";
import type { Survey } from "../../../protocol/tasks/survey.ts";
import { interrupt, interruptSignal, unlessInterrupted } from "../../../terminal/interrupt.ts";
import type { ConnectionFlags } from "../../../terminal/options.ts";
import { type Format, serialize } from "../../../terminal/serialize.ts";
import { print, printStderr } from "../../../terminal/terminal.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { type Surveys, WorkEnded, withSurveys } from "../tasks/surveys.ts";
import { describeTasks } from "../tasks/table.ts";

const refreshMs = 1500;
/** Without a terminal there is no height to fit, but a screenful is still what a person reads. */
const usualLines = 40;

/** The survey for `-o`, in which each task that stands out says why. */
export function serializeSurvey(survey: Survey, format: Format): string {
  const differences = findDifferences(survey.tasks);
  const tasks = survey.tasks.map((task) => ({ ...task, differs: differences.get(task) }));
  return serialize({ ...survey, tasks }, format);
}

/** Ends the command at `q`, as other programs of this name do. Returns a function that gives the keyboard back. */
function quitOnKey(): () => void {
  const { stdin } = process;
  if (!stdin.isTTY) return () => undefined;
  // In raw mode, Ctrl-C is a key like any other.
  stdin
    .setRawMode(true)
    .on("data", (keys: Buffer) => (keys.includes("q") || keys.includes(3)) && interrupt(0));
  return () => stdin.setRawMode(false).pause();
}

/** Redraws in place, and leaves the last picture on the screen. */
async function showLive(name: string, surveys: Surveys): Promise<void> {
  const { stdout } = process;
  const signal = interruptSignal();
  let survey = await surveys.take();
  let drawn = 0;
  const draw = (): void => {
    const lines = describeTasks(name, survey, {
      lines: (stdout.rows || 24) - 1,
      columns: (stdout.columns || 80) - 1,
    });
    stdout.write(
      `\r${drawn ? `\x1b[${drawn}A` : ""}${lines.map((line) => `\x1b[K${line}\n`).join("")}\x1b[J`,
    );
    drawn = lines.length;
  };
  // A terminal that is resized wraps the old lines anew, so their number is no longer known.
  const redraw = (): void => {
    stdout.write("\x1b[H");
    drawn = 0;
    draw();
  };
  const refresh = async (): Promise<void> => {
    for (draw(); !signal.aborted; ) {
      await pause(refreshMs, signal);
      if (signal.aborted) return;
      survey = await surveys.take().catch((error: unknown) => {
        if (!isTransient(error)) throw error;
        return { tasks: [], silentPods: [], activity: `trying again: ${messageOf(error)}` };
      });
      if (!signal.aborted) draw();
    }
  };
  stdout.on("resize", redraw);
  const releaseKeys = quitOnKey();
  await unlessInterrupted(refresh())
    .catch((error: unknown) => {
      if (!(error instanceof WorkEnded)) throw error;
      printStderr(error.message);
    })
    .finally(() => {
      stdout.off("resize", redraw);
      releaseKeys();
    });
}

export async function top(
  services: Services,
  target: string,
  flags: ConnectionFlags & { output?: Format; all?: boolean; once?: boolean },
): Promise<void> {
  const { client, object } = await services.find(miniClusters, target, flags);
  const { name } = object.metadata;
  const { isTTY, columns } = process.stdout;
  await withSurveys(client, object, async (surveys) => {
    if (isTTY && !flags.output && !flags.all && !flags.once) return showLive(name, surveys);
    const survey = await surveys.take();
    const room = { lines: flags.all ? Infinity : usualLines, columns: (isTTY && columns) || Infinity };
    print(
      flags.output ? serializeSurvey(survey, flags.output) : describeTasks(name, survey, room).join("\n"),
    );
  });
}
