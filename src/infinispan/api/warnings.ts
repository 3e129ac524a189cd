import type { Problem } from "../../schema/rules.ts";
import type { BatchSpec } from "./spec.ts";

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
