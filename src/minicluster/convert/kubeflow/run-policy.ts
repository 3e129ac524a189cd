import { labels } from "../../api/names.ts";
import { present } from "./fields.ts";
import type { Job, Replica, WrittenSpec } from "./job.ts";
import type { RunPolicy } from "./schema.ts";

/** `runPolicy`, and the replicas' `restartPolicy`. */

const path = ["spec", "runPolicy"];
const mostRetries = 100;
/** A Job of Kubernetes's retries this often by default. */
const usualRetries = 6;

/** The gang schedulers by the names under which they are usually installed. */
const gangSchedulers = new Map<string | undefined, "volcano" | "coscheduling">([
  ["volcano", "volcano"],
  ["scheduler-plugins-scheduler", "coscheduling"],
]);

/** How a kind treats a program that fails. */
export interface Restarts {
  /** The replicas whose `restartPolicy` counts. */
  replicas: Replica[];
  /** Whether `backoffLimit` counts failures where no `restartPolicy` asks for restarts, and even where one says Never. */
  byLimit: "always" | "unlessNever" | "never";
}

/** Kubeflow restarts a program that fails even where the manifest is silent. Muster does so only where the manifest asks for it. */
function retriesOf(
  job: Job,
  { backoffLimit }: RunPolicy,
  { replicas, byLimit }: Restarts,
): number | undefined {
  for (const { restartPolicy, path: at } of replicas)
    if (restartPolicy === "ExitCode")
      job.warn([...at, "restartPolicy"], "is taken as Never; the work still runs again when a pod is lost");
  const asking = replicas.find(
    ({ restartPolicy }) => restartPolicy === "OnFailure" || restartPolicy === "Always",
  );
  const isImplied =
    byLimit === "always" ||
    (byLimit === "unlessNever" && replicas.some(({ restartPolicy }) => !restartPolicy));
  if (backoffLimit === undefined) {
    if (asking && byLimit !== "always")
      job.warn(
        [...asking.path, "restartPolicy"],
        `has no limit, so work that fails runs ${usualRetries} more times; set runPolicy.backoffLimit for another number`,
      );
    return asking && usualRetries;
  }
  if (!asking && !isImplied) return undefined;
  if (backoffLimit > mostRetries)
    job.warn([...path, "backoffLimit"], `gives work that fails only ${mostRetries} more runs`);
  return Math.min(backoffLimit, mostRetries) || undefined;
}

/** Kubeflow's operators learn of a gang scheduler from a flag. A manifest shows it by the pods' scheduler, or by a queue. */
function gangOf(
  job: Job,
  policy: RunPolicy["schedulingPolicy"],
  { size, podTemplate }: WrittenSpec,
): WrittenSpec["gang"] {
  const at = [...path, "schedulingPolicy"];
  const { minAvailable = size!, queue = job.metadata.annotations?.["scheduling.volcano.sh/queue-name"] } =
    policy ?? {};
  const scheduler = gangSchedulers.get(podTemplate?.spec?.schedulerName ?? (queue && "volcano"));
  if (!scheduler) {
    if (Object.keys(policy ?? {}).some((field) => field !== "priorityClass"))
      job.warn(at, "makes no gang unless the pods' schedulerName is volcano or scheduler-plugins-scheduler");
    return undefined;
  }
  if (minAvailable < size!)
    job.warn([...at, "minAvailable"], `is left out, since the gang is all ${size} pods`);
  if (policy?.minResources)
    job.warn([...at, "minResources"], "is left out, since the gang asks for what its pods do");
  if (policy?.scheduleTimeoutSeconds) job.warn([...at, "scheduleTimeoutSeconds"], "is left out");
  return present({ scheduler, queue: scheduler === "volcano" ? queue : undefined });
}

/** Adds to a spec what the policy asks for. */
export function withRunPolicy(
  job: Job,
  spec: WrittenSpec,
  policy: RunPolicy,
  restarts: Restarts,
): WrittenSpec {
  const { cleanPodPolicy, managedBy, schedulingPolicy } = policy;
  if (cleanPodPolicy === "None")
    job.warn(
      [...path, "cleanPodPolicy"],
      "is left out: the workers are removed at the end, and their output is in the job's log",
    );
  if (managedBy && !managedBy.startsWith("kubeflow.org/"))
    job.refuse([...path, "managedBy"], "would run the job in another cluster, which Muster cannot do");
  const { containers, podTemplate, ...first } = spec;
  const podSpec = present({
    ...podTemplate?.spec,
    priorityClassName: podTemplate?.spec?.priorityClassName ?? schedulingPolicy?.priorityClass,
  });
  return present({
    ...first,
    retries: retriesOf(job, policy, restarts),
    backoffLimit: policy.backoffLimit,
    deadlineSeconds: policy.activeDeadlineSeconds,
    ttlSecondsAfterFinished: policy.ttlSecondsAfterFinished,
    // Kueue resumes the jobs of its queues, and nothing would resume the MiniCluster.
    suspend: (policy.suspend && !job.metadata.labels?.[labels.queue]) || undefined,
    gang: gangOf(job, schedulingPolicy, spec),
    containers,
    podTemplate: present({ ...podTemplate, spec: podSpec }),
  });
}
