import * as z from "zod";
import { matching, objectName, text } from "../../schema/fields.ts";

const afterOutcomes = ["Succeeded", "Failed", "Any"] as const;

const predecessor = z.strictObject({
  name: matching(objectName, "the name of a MiniCluster or a Scenario", 253).describe(
    "Its name, in this namespace.",
  ),
  kind: z
    .enum(["MiniCluster", "Scenario"])
    .optional()
    .describe("`MiniCluster` if unset. A sweep is a `Scenario`."),
  outcome: z.enum(afterOutcomes).optional().describe("How it must end. `Succeeded` if unset."),
  uid: text("If this is set, no other object of that name counts."),
});

export type Predecessor = z.output<typeof predecessor>;

export const after = z.array(predecessor).max(100);

/** How `status.after` names a predecessor. */
export function addressOfPredecessor({ kind = "MiniCluster", name }: Predecessor): string {
  return `${kind.toLowerCase()}/${name}`;
}
