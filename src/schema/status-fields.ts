import * as z from "zod";
import { int64 } from "./fields.ts";

export const instant = z.string().meta({ format: "date-time" });

export function time(description: string): z.ZodOptional<z.ZodString> {
  return instant.optional().describe(description);
}

export const observedGeneration = int64(0).optional().describe("The generation that this status describes.");

const condition = z.object({
  type: z.string(),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string(),
  message: z.string(),
  lastTransitionTime: instant,
  observedGeneration: int64(0).optional(),
});

const healthNote = "`Reconciling` and `Stalled` are [for deployment tools](../gitops.md#health).";

export function conditions(
  description: string,
  health = healthNote,
): z.ZodOptional<z.ZodArray<typeof condition>> {
  return z
    .array(condition)
    .optional()
    .meta({
      title: "Condition",
      description: `${description} ${health}`.trim(),
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["type"],
    });
}
