import { parseCron } from "../../repeat/cron.ts";
import type { Recurrence } from "../../repeat/recurrence.ts";
import { readerInto } from "../../schema/expression.ts";
import { compilePattern } from "../../schema/pattern.ts";
import type { Problem } from "../../schema/rules.ts";
import { paths } from "./names.ts";
import type { BatchSpec } from "./spec.ts";

/** Parses a spec's schedule, and finds the problems that the API server cannot. */
export function compileBatch({ repeat, ignoreErrors = [], volumes = {} }: BatchSpec): {
  recurrence?: Recurrence;
  problems: Problem[];
} {
  const problems: Problem[] = [];
  const read = readerInto(problems);
  for (const [index, source] of ignoreErrors.entries()) read(["ignoreErrors", index], source, compilePattern);
  for (const [name, { path }] of Object.entries(volumes))
    if (Object.values(paths).some((own) => `${path}/`.startsWith(`${own}/`)))
      problems.push({ path: ["spec", "volumes", name, "path"], message: "is one that Muster mounts itself" });
  const ticks = read(["repeat", "cron"], repeat?.cron, parseCron);
  return { recurrence: repeat && ticks && { ...repeat, ticks }, problems };
}
