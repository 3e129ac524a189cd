import { isDeepStrictEqual } from "node:util";
import type { Container } from "../../../kube/objects.ts";
import { annotations } from "../../api/names.ts";
import { present, refuseDifference, union } from "./fields.ts";
import type { Job, Path, Replica, Templates } from "./job.ts";
import { kubeflowLabels, kubeflowPrefix } from "./labels.ts";

/** The main container's variables. */

export type Variable = NonNullable<Container["env"]>[number];

/** A variable of a template, and where it is written. */
export interface Declared {
  variable: Variable;
  path: Path;
}

/** The source of a variable that holds the pod's index, which is 0 in the lead. */
export const podIndex = { fieldRef: { fieldPath: `metadata.annotations['${annotations.completionIndex}']` } };

export function variablesIn({ main, mainPath }: Replica): Declared[] {
  return (main.env ?? []).map((variable, index) => ({ variable, path: [...mainPath, "env", index] }));
}

/** Those of `declared` that `others` lacks, or has with another value. */
export function differing(declared: Declared[], others: Declared[]): Declared[] {
  return declared.filter(
    ({ variable }) => !others.some((other) => isDeepStrictEqual(other.variable, variable)),
  );
}

export function isNamedIn(others: Declared[], { variable: { name } }: Declared): boolean {
  return others.some(({ variable }) => variable.name === name);
}

/**
 * The `envFrom` of both templates. A name may be in several sources, which nobody can tell from the manifest, and the last
 * one wins. That is the head's, which is harmless only if the workers' variables were hidden from the tasks.
 */
export function joinSources(
  job: Job,
  { base, head = base }: Templates,
  wereHidden: boolean,
): Container["envFrom"] {
  const [ofBase = [], ofHead = []] = [base.main.envFrom, head.main.envFrom];
  if (isDeepStrictEqual(ofBase, ofHead)) return ofBase;
  const haveBoth = ofBase.length > 0 && ofHead.length > 0;
  if (haveBoth && !wereHidden)
    refuseDifference({ job, headPath: head.mainPath, baseRole: base.role }, "envFrom");
  else if (ofHead.length > 0) job.warn([...head.mainPath, "envFrom"], "is given to every pod");
  else if (!wereHidden) job.warn([...base.mainPath, "envFrom"], `is given to the ${head.role} too`);
  return [...union(ofHead, ofBase).slice(ofHead.length), ...ofHead];
}

/** Keeps the meaning of a variable that describes the pod. */
export function translateVariable(job: Job, templates: Templates, { variable, path }: Declared): Variable {
  const { name, valueFrom: { fieldRef, resourceFieldRef } = {} } = variable;
  const label = /^metadata\.labels\['(.*)'\]$/.exec(fieldRef?.fieldPath ?? "")?.[1] ?? "";
  const { base, head, headHasPod } = templates;
  // The main container gets another name.
  if (resourceFieldRef && [base.main.name, head?.main.name].includes(resourceFieldRef.containerName))
    return {
      name,
      valueFrom: { resourceFieldRef: present({ ...resourceFieldRef, containerName: undefined }) },
    };
  if (label === `${kubeflowPrefix}replica-index` && !(head?.role === "Master" && headHasPod))
    return { name, valueFrom: podIndex };
  if (label.startsWith(kubeflowPrefix) && !(label in kubeflowLabels(job, templates)))
    job.refuse(
      path,
      `reads the label ${label}, which the pods cannot have; $MUSTER_POD has the pod's number`,
    );
  if (fieldRef?.fieldPath === "metadata.name")
    job.warn(
      path,
      `is the pod's name, such as ${job.name}-1-x7k2p; $HOSTNAME has the name that Kubeflow would give it`,
    );
  return variable;
}

/**
 * Divides the variables between the MiniCluster's `environment`, which is plain text, and the pod template's `env`. A
 * reference sees only the variables before it, so a list that has one stays whole.
 */
export function placeVariables(all: Variable[]): { environment: Record<string, string>; env: Variable[] } {
  const hasReference = all.some(({ value = "" }) => /\$[$(]/.test(value));
  const isPlain = ({ valueFrom }: Variable): boolean => !hasReference && !valueFrom;
  return {
    environment: Object.fromEntries(all.filter(isPlain).map(({ name, value = "" }) => [name, value])),
    env: all.filter((each) => !isPlain(each)),
  };
}
