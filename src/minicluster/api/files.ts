import * as z from "zod";
import { stdinKinds } from "../../protocol/stdin.ts";
import { flag, int32 } from "../../schema/fields.ts";
import { transfer as sharedTransfer } from "../../workspace/api/spec.ts";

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

const step = z.strictObject({
  name: z.string().describe("Its action."),
  index: int32(0).describe("Its position in that action's matrix."),
  attempt: int32(1).describe("Counts the MiniClusters that this point has had."),
  folder: z.string().describe("The folder for a file of which other points have other copies."),
  after: z
    .array(
      z.strictObject({
        step: z.string().describe("Its name."),
        successes: int32(0).describe("How many of its points have succeeded."),
      }),
    )
    .max(200)
    .describe("The actions whose files it starts with."),
  isContinued: flag("Whether a later action starts with its files."),
});

export const transfer = sharedTransfer.extend({
  staged: flag("The upload waits in a temporary workspace. `--detach` and `--after` set this."),
  step: step.optional().describe("Its place in a Scenario whose workspace it uses. The Scenario sets this."),
});

export const stdin = z.enum(stdinKinds);
