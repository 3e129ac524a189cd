import type { KubeObject } from "../kube/objects.ts";
import { events } from "../kube/resources.ts";
import type { Environment } from "./environment.ts";

/** The state of reading the Events of one object that is slow to start. */
export interface EventPoll {
  /** The UID of that object. */
  uid?: string;
  /** When the Events are next due to be read. The caller should run a pass then. */
  nextAt: number;
  message?: string;
}

const firstPollMs = 5_000;
const longestPollMs = 120_000;
const blockingReasons = [
  "FailedCreate",
  "FailedMount",
  "FailedAttachVolume",
  "FailedCreatePodSandBox",
  "FailedPrepareDynamicResources",
];

/**
 * The message of the latest Warning Event that explains why a Job or a pod is slow to start. A quota that refuses
 * pods, or a volume that will not mount, shows only in Events. Watching them would cost something for every object,
 * so they are read only during a long wait, and less often as it goes on. Pass no object to end the polling.
 */
export async function latestWarningEvent(
  { client, now }: Environment,
  state: { eventPoll?: EventPoll },
  slow: KubeObject | undefined,
): Promise<string | undefined> {
  const { namespace, uid, creationTimestamp = "" } = slow?.metadata ?? {};
  if (state.eventPoll?.uid !== uid) state.eventPoll = slow && { uid, nextAt: now() + firstPollMs };
  const poll = state.eventPoll;
  if (!poll || now() < poll.nextAt) return poll?.message;
  const waitedMs = now() - Date.parse(creationTimestamp);
  poll.nextAt = now() + Math.min(Math.max(firstPollMs, waitedMs / 2), longestPollMs);
  const warnings = await client.list(events, {
    namespace,
    fieldSelector: `involvedObject.uid=${uid},type=Warning`,
  });
  const latest = warnings
    .filter(({ reason = "" }) => blockingReasons.includes(reason))
    // A busy kubelet reports "failed to sync cache" for a ConfigMap or a Secret after one second, and its next try
    // usually works.
    .filter(({ message = "", count = 1 }) => count > 3 || !/failed to sync \w+ cache/.test(message))
    .sort((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? ""))
    .at(-1);
  // Each refused pod has a new name. The name is dropped, so that status does not change with every reading.
  poll.message = latest?.message
    ?.replace(/^(\(combined from similar events\): )?Error creating: pods "[^"]*" is /, "")
    .slice(0, 1000);
  return poll.message;
}
