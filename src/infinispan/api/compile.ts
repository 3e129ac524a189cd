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

/** The end of a name that has a digest of its content, as Kustomize or a chart's `sha256sum` writes one. */
const digestSuffix = /-(?=[a-z]*\d)[\da-fghkmt]{8,}$/;

/**
 * Finds what misleads a deployment tool. Such a tool knows that a status is out of date only from the Batch's generation,
 * which an edit of another object does not change.
 */
export function deploymentWarnings({
  rerunOnChange,
  repeat,
  configMap,
  configMapChecksum,
}: BatchSpec): Problem[] {
  if (!rerunOnChange || repeat || !configMap || configMapChecksum || digestSuffix.test(configMap)) return [];
  const message =
    "if only this ConfigMap is edited, helm --wait and kubectl wait report the run before; set configMapChecksum, as docs/gitops.md shows";
  return [{ path: ["spec", "configMap"], message }];
}
