import type { Job, KubeObject } from "../kube/objects.ts";
import { events } from "../kube/resources.ts";
import type { Context } from "./context.ts";
import type { Complaint } from "./status/progress.ts";
import { currentRanks, type Rank } from "./status/ranks.ts";

const patienceMs = 5_000;
const telling = [
  "FailedCreate",
  "FailedMount",
  "FailedAttachVolume",
  "FailedCreatePodSandBox",
  "FailedPrepareDynamicResources",
];

function suspect(job: Job, ranks: Rank[]): { object: KubeObject; rank?: number } | undefined {
  if (job.spec?.suspend) return undefined;
  const current = currentRanks(ranks);
  if (current.length < (job.spec?.parallelism ?? 0)) return { object: job };
  const slow = current.find(({ state }) => state === "StartingContainers");
  return slow && { object: slow.pod, rank: slow.index };
}

/**
 * A quota that refuses pods, or a volume that will not mount, shows only in Events. Watching those would
 * cost every cluster, so they are read only during a long wait, and less often as it goes on.
 */
export async function inquire(
  { client, memo, now }: Context,
  job: Job,
  ranks: Rank[],
): Promise<Complaint | undefined> {
  const found = suspect(job, ranks);
  const { namespace, uid: subject, creationTimestamp = "" } = found?.object.metadata ?? {};
  if (memo.inquiry?.subject !== subject) memo.inquiry = found && { subject, nextAt: now() + patienceMs };
  if (!memo.inquiry || now() < memo.inquiry.nextAt) return memo.inquiry?.complaint;
  const waitedMs = now() - Date.parse(creationTimestamp);
  memo.inquiry.nextAt = now() + Math.min(Math.max(patienceMs, waitedMs / 2), 120_000);
  const warnings = await client.list(events, {
    namespace,
    fieldSelector: `involvedObject.uid=${subject},type=Warning`,
  });
  const latest = warnings
    .filter(({ reason = "" }) => telling.includes(reason))
    .sort((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? ""))
    .at(-1);
  // Each refused pod has another name, which would make every reading news.
  const message = latest?.message
    ?.replace(/^(\(combined from similar events\): )?Error creating: pods "[^"]*" is /, "")
    .slice(0, 1000);
  memo.inquiry.complaint = message ? { rank: found?.rank, message } : undefined;
  return memo.inquiry.complaint;
}
