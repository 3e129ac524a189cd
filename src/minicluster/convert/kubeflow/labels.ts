import type { PodSpec } from "../../../kube/objects.ts";
import { labels as ownLabels } from "../../api/names.ts";
import type { Job, Templates } from "./job.ts";

/** The pods' labels and annotations. */

export const kubeflowPrefix = "training.kubeflow.org/";

/** The labels that Muster and the Job set, whatever the template has. */
const reserved: string[] = [ownLabels.appName, ownLabels.jobName, ownLabels.autoscaler, "namespace"];

/** Kubeflow's labels that are true of every pod. Its operators look only at pods that also have their `operator-name`. */
export function kubeflowLabels(
  { metadata }: Job,
  { base, head, headHasPod }: Templates,
): Record<string, string> {
  const role = head && headHasPod ? undefined : base.role.toLowerCase();
  return {
    ...(metadata.name && { [`${kubeflowPrefix}job-name`]: metadata.name }),
    ...(role && { [`${kubeflowPrefix}replica-type`]: role, [`${kubeflowPrefix}job-role`]: role }),
  };
}

/** The keys of the labels on which it depends whether a pod can be scheduled. */
function requiredKeys({ affinity }: PodSpec): string[] {
  return [affinity?.podAffinity, affinity?.podAntiAffinity]
    .flatMap((each) => each?.requiredDuringSchedulingIgnoredDuringExecution ?? [])
    .flatMap(({ labelSelector: { matchLabels = {}, matchExpressions = [] } = {} }) => [
      ...Object.keys(matchLabels),
      ...matchExpressions.map(({ key }) => key),
    ]);
}

export function joinMetadata(
  job: Job,
  templates: Templates,
): { labels: Record<string, string>; annotations: Record<string, string> } {
  const { base, head } = templates;
  const { labels: given = {}, annotations } = base.template.metadata ?? {};
  const lost = Object.keys(given).filter((key) => reserved.includes(key));
  for (const key of lost)
    job.warn([...base.path, "template", "metadata", "labels", key], "is a label that Muster sets itself");
  for (const [key, value] of Object.entries(head?.template.metadata?.labels ?? {}))
    if (given[key] !== value)
      job.warn(
        [...head!.path, "template", "metadata", "labels", key],
        `is left out, since all pods have the ${base.role}'s labels`,
      );
  const kept = Object.entries(given).filter(([key]) => !lost.includes(key));
  const labels = { ...Object.fromEntries(kept), ...kubeflowLabels(job, templates) };
  const missing = requiredKeys(base.pod).find(
    (key) => lost.includes(key) || (key.startsWith(kubeflowPrefix) && !(key in labels)),
  );
  if (missing)
    job.refuse(
      [...base.podPath, "affinity"],
      `selects pods by ${missing}, which Muster cannot give them; select by a label of your own`,
    );
  return { labels, annotations: { ...head?.template.metadata?.annotations, ...annotations } };
}
