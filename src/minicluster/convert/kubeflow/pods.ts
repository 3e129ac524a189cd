import { isDeepStrictEqual } from "node:util";
import type { Container, PodSpec } from "../../../kube/objects.ts";
import { below, joinByKey, joinFields, present, union } from "./fields.ts";
import type { Job, Templates, WrittenSpec } from "./job.ts";
import { joinMetadata } from "./labels.ts";
import { joinMainContainers } from "./main-container.ts";
import { joinContainers } from "./other-containers.ts";
import { placeVariables, type Variable } from "./variables.ts";
import { checkMounts, joinVolumes, withDistinctVolumes } from "./volumes.ts";

/** Makes the one template of a MiniCluster's pods from a job's two. */

/** What each kind works out for itself. */
export interface Work {
  args?: string[];
  rawScript?: string;
  /** The MiniCluster's hooks. */
  hooks?: { pre?: string; workerPre?: string };
  useEntrypoint: boolean;
  workingDir: string | undefined;
  variables: Variable[];
  envFrom: Container["envFrom"];
  /** The variables that the sidecars get too. */
  sidecarVariables?: Variable[];
  /** Whether the workers' own program was sshd. */
  isForSsh: boolean;
}

/** These fields say where and when a pod runs, and not what it does. The head's have no place, since the lead is like a worker. */
const placement = [
  "nodeSelector",
  "nodeName",
  "affinity",
  "tolerations",
  "topologySpreadConstraints",
  "schedulingGates",
  "schedulerName",
  "priorityClassName",
  "priority",
  "preemptionPolicy",
  "runtimeClassName",
  "activeDeadlineSeconds",
] as const;

/** The fields that are joined one by one, or that Kubeflow replaces too. */
const particular = [
  "containers",
  "initContainers",
  "volumes",
  "imagePullSecrets",
  "resourceClaims",
  "hostAliases",
  "securityContext",
  "terminationGracePeriodSeconds",
  "dnsPolicy",
  "restartPolicy",
  "hostname",
  "subdomain",
];

function without(pod: PodSpec, fields: readonly string[]): Partial<PodSpec> {
  return Object.fromEntries(Object.entries(pod).filter(([field]) => !fields.includes(field)));
}

function joinPodFields(job: Job, { base, head = base }: Templates): Partial<PodSpec> {
  const sides = { job, headPath: head.podPath, baseRole: base.role };
  const [ours, theirs] = [base.pod, head.pod];
  for (const field of placement)
    if (theirs[field] !== undefined && !isDeepStrictEqual(ours[field], theirs[field]))
      job.warn([...head.podPath, field], `is left out, since all pods have the ${base.role}'s`);
  if (theirs.serviceAccountName && !ours.serviceAccountName)
    job.warn([...head.podPath, "serviceAccountName"], "is given to every pod");
  return {
    ...joinFields(sides, without(ours, particular), without(theirs, [...particular, ...placement])),
    dnsPolicy: ours.hostNetwork || theirs.hostNetwork ? undefined : ours.dnsPolicy,
    imagePullSecrets: union(ours.imagePullSecrets, theirs.imagePullSecrets),
    hostAliases: union(ours.hostAliases, theirs.hostAliases),
    resourceClaims: joinByKey(
      below(sides, "resourceClaims"),
      "name",
      ours.resourceClaims,
      theirs.resourceClaims,
    ),
    securityContext: joinFields(
      below(sides, "securityContext"),
      ours.securityContext,
      theirs.securityContext,
    ),
  };
}

/** Kubernetes would give every pod its service account's token. A MiniCluster's pods get it only if they name an account. */
function withToken(pod: Partial<PodSpec>): Partial<PodSpec> {
  const hasAccount = !!(pod.serviceAccountName ?? pod.serviceAccount);
  return hasAccount ? { automountServiceAccountToken: true, ...pod } : pod;
}

/** The fields of the MiniCluster's spec that describe its pods. */
export function podFields(
  job: Job,
  given: Templates,
  work: Work,
): Pick<WrittenSpec, "containers" | "podTemplate" | "termination"> {
  for (const replica of new Set([given.head ?? given.base, given.base])) checkMounts(job, replica);
  const templates = withDistinctVolumes(given);
  const { name, image, imagePullPolicy, resources, securityContext, ...rest } = joinMainContainers(
    job,
    templates,
    work.isForSsh,
  );
  const { environment, env } = placeVariables(work.variables);
  const mainPatch = present({ ...rest, env, envFrom: work.envFrom });
  const sidecars = joinContainers(job, templates, "containers").map(
    (sidecar): Container =>
      present({ ...sidecar, env: [...(sidecar.env ?? []), ...(work.sidecarVariables ?? [])] }),
  );
  const hasPatch = Object.keys(mainPatch).length > 0;
  const spec = present({
    ...withToken(joinPodFields(job, templates)),
    initContainers: joinContainers(job, templates, "initContainers"),
    containers: [...(hasPatch ? [{ name, ...mainPatch }] : []), ...sidecars],
    volumes: joinVolumes(job, templates),
  });
  const main = present({
    name: hasPatch ? name : undefined,
    image,
    imagePullPolicy: imagePullPolicy as "Always" | undefined,
    launcher: true,
    useEntrypoint: work.useEntrypoint || undefined,
    workingDir: work.workingDir || ".",
    args: work.args,
    commands: present({ ...work.hooks, rawScript: work.rawScript }),
    environment,
    // The NetworkPolicy of the pods lets others reach the ports that are listed here.
    ports: rest.ports?.filter((port) => port.name !== "pytorchjob-port").map((port) => port.containerPort),
    resources,
    securityContext,
  });
  const graceSeconds = templates.base.pod.terminationGracePeriodSeconds;
  return {
    termination: present({ graceSeconds }),
    containers: [main],
    podTemplate: present({ metadata: present(joinMetadata(job, templates)), spec }),
  };
}
