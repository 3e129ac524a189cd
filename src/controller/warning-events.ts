import type { KubeObject } from "../kube/objects.ts";
import { events } from "../kube/resources.ts";
import type { Environment } from "./controller.ts";

export interface EventPoll {
  subject?: string;
  /** When the caller should ask again. */
  nextAt: number;
  warningEvent?: string;
}

const patienceMs = 5_000;
const telling = [
  "FailedCreate",
  "FailedMount",
  "FailedAttachVolume",
  "FailedCreatePodSandBox",
  "FailedPrepareDynamicResources",
];

/**
 * A quota that refuses pods, or a volume that will not mount, shows only in Events. Watching those would
 * cost every object, so they are read only during a long wait, and less often as it goes on.
 */
export async function latestWarningEvent(
  { client, now }: Environment,
  state: { eventPoll?: EventPoll },
  suspect: KubeObject | undefined,
): Promise<string | undefined> {
  const { namespace, uid: subject, creationTimestamp = "" } = suspect?.metadata ?? {};
  if (state.eventPoll?.subject !== subject)
    state.eventPoll = suspect && { subject, nextAt: now() + patienceMs };
  if (!state.eventPoll || now() < state.eventPoll.nextAt) return state.eventPoll?.warningEvent;
  const waitedMs = now() - Date.parse(creationTimestamp);
  state.eventPoll.nextAt = now() + Math.min(Math.max(patienceMs, waitedMs / 2), 120_000);
  const warnings = await client.list(events, {
    namespace,
    fieldSelector: `involvedObject.uid=${subject},type=Warning`,
  });
  const latest = warnings
    .filter(({ reason = "" }) => telling.includes(reason))
    .sort((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? ""))
    .at(-1);
  // Each refused pod has another name, which would make every reading news.
  state.eventPoll.warningEvent = latest?.message
    ?.replace(/^(\(combined from similar events\): )?Error creating: pods "[^"]*" is /, "")
    .slice(0, 1000);
  return state.eventPoll.warningEvent;
}
