import * as z from "zod";
import type { Reason } from "../api/status.ts";
import { reasons } from "../api/status.ts";

function count(about: string): z.ZodOptional<z.ZodType<number | undefined>> {
  return z.string().regex(/^\d+$/).transform(Number).optional().catch(undefined).optional().describe(about);
}

/**
 * What a pod tells the operator. It is the main container's termination message, with a `NAME=value` line for each
 * field. Pods outlive upgrades, so a field is never renamed or given another meaning, and what cannot be read is ignored.
 */
export const reportSchema = z.object({
  attempts: count("How often this pod started the work."),
  began: count("When it first did, in milliseconds since the epoch."),
  ended: count("When the work ended, in the same form."),
  exitCode: count("The work's own exit code. It is set only if the work ended by itself."),
  lines: count("How many lines of output the lead wrote to its log. It is set as the container exits."),
  linesSoFar: count("The same count, which is updated now and then while there is much output."),
  reason: z
    .enum(Object.keys(reasons) as Reason[])
    .optional()
    .catch(undefined)
    .describe("A value for `status.reason`. If it is set, the MiniCluster fails."),
  message: z.string().optional().describe("The cause, on one line of at most 600 bytes."),
  timeLimit: count("`timeLimitSeconds`, if that and not the deadline has passed."),
  task: count("The first task that failed. If its pod was lost, there is no `exitCode`."),
  pod: z.string().optional().describe("The name of that task's pod."),
  node: z.string().optional().describe("The name of that pod's node."),
  taskExitCode: count("That task's exit code. It differs from `exitCode` if a launcher script ran the task."),
  signal: z.string().optional().describe("The signal that killed that task, such as `SIGSEGV`."),
  results: z.string().optional().describe("`downloaded` or `unmatched`, if the CLI has let the pods go."),
  outputsLeftOut: z
    .string()
    .optional()
    .describe("The start of a line of `$MUSTER_OUTPUTS` that was left out."),
  outputs: z
    .string()
    .transform((text) =>
      Object.fromEntries(
        text
          .split("\x1f")
          .slice(0, -1)
          .map((line) => [line.split("=")[0] ?? "", line.slice(line.indexOf("=") + 1)]),
      ),
    )
    .optional()
    .describe("The lines of `$MUSTER_OUTPUTS` after a success, each followed by the byte 0x1F."),
  // These come last, because Kubernetes cuts off the end of a report when a pod has many containers.
  output: z
    .string()
    .transform((text) => text.replaceAll("\x1f", "\n"))
    .optional()
    .describe("That task's last lines, with the byte 0x1F in place of each line break."),
  lineIndex: z.string().optional().describe("Which task wrote which of the log's last lines."),
});

export type Report = z.output<typeof reportSchema>;

export const reportFields = Object.keys(reportSchema.shape);

export function parseReport(terminationMessage: string | undefined): Report {
  if (!terminationMessage) return {};
  const lines = [...terminationMessage.matchAll(/(?<=^|\n)(\w+)=([^\n]*)/g)];
  return reportSchema.parse(Object.fromEntries(lines.map(([, name = "", value]) => [name, value])));
}
