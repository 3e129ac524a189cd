import * as z from "zod";
import { flag, int32, matching, quantity, text } from "../../schema/fields.ts";

/** The fields with which a MiniCluster and a Scenario say what becomes of their files. */

export const workspaceNamePattern = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
export const longestWorkspaceName = 40;
export const defaultCheckpointSeconds = 180;
export const defaultClaimSize = "10Gi";

/** The `className` that asks for no claim. */
export const noClass = "none";

export const workspaceName = matching(
  workspaceNamePattern,
  "lower-case letters, digits and dashes",
  longestWorkspaceName,
);

const storage = z.strictObject({
  size: quantity
    .optional()
    .describe(`The claim's size. ${defaultClaimSize} if unset, or less under a quota.`),
  className: text(
    `Its StorageClass. The default one if unset. With \`${noClass}\`, the files are on the disk of the workspace's pod.`,
  ),
});

export type Storage = z.output<typeof storage>;

export const transfer = z.strictObject({
  upload: flag("The pods wait for the files of `--upload` before their first hook."),
  download: z
    .array(z.string().min(1))
    .optional()
    .describe("Patterns for the results, which are kept until they have been downloaded."),
  keepSeconds: int32(1, 30 * 86_400)
    .optional()
    .describe(
      "Discards results that have waited this long, unless they are in a lasting workspace. Never if unset.",
    ),
  checkpointSeconds: int32(1)
    .optional()
    .describe(
      `How often the results so far are stored while the work runs. ${defaultCheckpointSeconds} if unset.`,
    ),
  folder: workspaceName
    .optional()
    .describe(
      "A label for the folder that the work was submitted from. Work with one label shares a temporary workspace, and starts with the results of the work in its `after` that has that label.",
    ),
  storage: storage.optional().describe("The claim of the workspace, if that has to be made."),
});

export type Transfer = z.output<typeof transfer>;
