import * as z from "zod";
import type { Condition } from "../controller/conditions.ts";
import { text } from "../schema/fields.ts";

export type Phase = "Pending" | "Running" | "Success" | "Failed";

/**
 * The status fields that all of Frisbee's kinds have. `phase` is a string and not an enum, as in stored
 * objects.
 */
export const lifecycle = {
  phase: text("`Pending`, `Running`, `Success` or `Failed`. The last two are final."),
  reason: text("Why it is in that phase, in one word."),
  message: text("The same for people, with the cause."),
};

export const callable = z.strictObject({
  container: z.string().describe("The container to run it in."),
  command: z.array(z.string()).describe("The program and its arguments. No shell reads them."),
});

export type Callable = z.output<typeof callable>;

export function isFinal(phase: string | undefined): boolean {
  return phase === "Success" || phase === "Failed";
}

/** The status fields that every one of Frisbee's kinds with children has. */
export interface Lifecycle {
  phase?: string;
  reason?: string;
  message?: string;
  completionTime?: string;
  conditions?: Condition[];
}
