import * as z from "zod";
import { stdinKinds } from "../../protocol/stdin.ts";
import { flag, int32 } from "../../schema/fields.ts";

const maximumFiles = 100;
/** A path that is empty, ends with a slash, has `.` as its last part, or has a part that is `..`. */
const badPath = /(^|\/)\.?$|(^|\/)\.\.(\/|$)/;

export const files = z
  .record(z.string(), z.string())
  .superRefine((map, context) => {
    const refuse = (message: string, ...path: string[]): void =>
      context.addIssue({ code: "custom", message, path });
    if (Object.keys(map).length > maximumFiles) refuse(`must have at most ${maximumFiles} entries`);
    // CEL could not afford this rule for keys of any length, so the operator applies it, and not the API server.
    for (const path of Object.keys(map).filter((key) => badPath.test(key)))
      refuse("must be the path of a file, without ..", path);
  })
  .meta({ maxProperties: maximumFiles })
  .optional();

export const defaultKeepSeconds = 3600;

export const transfer = z.strictObject({
  upload: flag("The pods wait for the files of `--upload` before their first hook."),
  download: z
    .array(z.string().min(1))
    .optional()
    .describe("Patterns for the results. After the work, the pods stay until these have been downloaded."),
  keepSeconds: int32(1, 30 * 86_400)
    .optional()
    .describe(`The longest that they stay for that. ${defaultKeepSeconds} if unset.`),
});

export const stdin = z.enum(stdinKinds);

/** How long the pods keep their results after the work. It is unset if there is nothing to download. */
export function keepSecondsOf(given: z.output<typeof transfer> | undefined): number | undefined {
  return given?.download?.length ? (given.keepSeconds ?? defaultKeepSeconds) : undefined;
}
