import { isIPv4 } from "node:net";
import { conditionOf } from "../../controller/pods.ts";
import type { Job, Pod } from "../../kube/objects.ts";
import { annotations, labels } from "../api/names.ts";
import type { Plan } from "../plan/plan.ts";
import type { Context } from "./context.ts";
import { deadlineAnnotation } from "./deadline.ts";
import { type PodPatch, patchPods, patchStatuses } from "./patch-pods.ts";
import { countAttempts } from "./pods.ts";
import { replaceableStatus } from "./settle-pods.ts";
import { isAlive, type Rank } from "./status/ranks.ts";
import { appliedSize } from "./update-job.ts";

/** The annotations that a pod should have. One that is null should be absent. */
type Annotations = Record<string, string | null>;

/** The address at which workers reach a lead. The launchers listen on IPv4, which may be a pod's second address. */
function addressOf({ status }: Pod): string | undefined {
  return status?.podIPs?.find(({ ip }) => isIPv4(ip))?.ip ?? status?.podIP;
}

/** The lead is told the size to keep, how often earlier leads started the work, and when the deadline passes. */
function leadAnnotations(context: Context, plan: Plan, job: Job, ranks: Rank[]): Annotations {
  const lead = ranks.find((rank) => rank.index === 0 && isAlive(rank));
  if (!lead) return {};
  const { attempts = 0, leads } = countAttempts(context, plan, job, ranks);
  const { name, annotations: present } = lead.pod.metadata;
  // A queue may admit fewer pods than were asked for.
  const size = plan.size === appliedSize(job) ? (job.spec?.parallelism ?? plan.size) : plan.size;
  const hasResized = size !== plan.initialSize || present?.[annotations.size];
  const earlier = present?.[annotations.earlierAttempts] ?? String(attempts - (leads?.[name] ?? 0));
  return {
    [annotations.size]: hasResized ? String(size) : null,
    [annotations.earlierAttempts]: earlier,
    // A lead that runs would otherwise learn of a new workspace only when the kubelet next reads its ConfigMap.
    ...(plan.workspaceAddress &&
      !plan.workspace?.isRequired && { [annotations.workspaceAddress]: plan.workspaceAddress }),
    [annotations.deadline]: deadlineAnnotation(plan, job, context.now()) ?? null,
  };
}

/** A worker is told the lead's address. This is unset if the worker's patch should wait. */
function workerAnnotations({ state }: Rank, leadIp: string | undefined): Annotations | undefined {
  if (leadIp) return { [annotations.leadIp]: leadIp };
  // The lead's address is usually a moment away, so a pod that is still starting waits for one patch with both.
  return state === "Scheduling" || state === "StartingContainers" ? undefined : {};
}

function differs(present: Record<string, string> | undefined, wanted: Annotations): boolean {
  return Object.entries(wanted).some(([key, value]) => (present?.[key] ?? null) !== value);
}

/**
 * Whether a kubelet may be about to refuse this pod. If a refused pod's metadata then changes, the kubelet reports its
 * containers as killed, and the Job would take that for a final failure. The default scheduler places a pod at once
 * or says why it cannot, while another may hold it for long without a word.
 */
function awaitsAdmission(pod: Pod): boolean {
  if (pod.spec?.nodeName) return !conditionOf(pod, "Initialized");
  return pod.spec?.schedulerName === "default-scheduler" && !conditionOf(pod, "PodScheduled");
}

/** Gives each live pod the label with its index, and the annotations that its agent reads. */
export async function labelPods(context: Context, plan: Plan, job: Job, ranks: Rank[]): Promise<void> {
  const alive = ranks.filter(isAlive);
  const lead = alive.find(({ index }) => index === 0);
  const leadIp = lead && addressOf(lead.pod);
  const annotationsOf = (rank: Rank): Annotations | undefined => {
    if (plan.isRemote) return {};
    return rank.index === 0 ? leadAnnotations(context, plan, job, ranks) : workerAnnotations(rank, leadIp);
  };
  const patches = alive.flatMap((rank): PodPatch[] => {
    const { pod } = rank;
    const index = { [labels.index]: String(rank.index) };
    const wanted = annotationsOf(rank);
    return wanted && (differs(pod.metadata.labels, index) || differs(pod.metadata.annotations, wanted))
      ? [{ pod, metadata: { labels: index, annotations: wanted } }]
      : [];
  });
  await patchPods(
    context,
    patches.filter(({ pod }) => !awaitsAdmission(pod)),
  );
  // A later lead must know of the earlier attempts before it starts, so it is marked as replaceable in the same write.
  const urgent = patches.filter(
    ({ pod, metadata }) =>
      awaitsAdmission(pod) && Number(metadata?.annotations?.[annotations.earlierAttempts]) > 0,
  );
  await patchStatuses(
    context,
    urgent.map((patch) => ({ ...patch, status: replaceableStatus(true, context.now()) })),
  );
}
