import type { KubeObject } from "../kube/objects.ts";

const partOf = "app.kubernetes.io/part-of";

export const managedBy = "app.kubernetes.io/managed-by";

/**
 * The labels on everything that Muster installs. Helm puts its own name in `managed-by`, so only `part-of`
 * identifies Muster's objects.
 */
export const installLabels = { [partOf]: "muster", [managedBy]: "muster" };

export function isInstalledByMuster({ metadata }: KubeObject): boolean {
  return metadata.labels?.[partOf] === "muster";
}
