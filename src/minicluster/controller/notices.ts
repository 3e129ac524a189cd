import type { Cache } from "../../controller/cache.ts";
import type { Setup } from "../../controller/reconciler.ts";
import { type CoreEvent, type KubeObject, keyOf } from "../../kube/objects.ts";
import { events } from "../../kube/resources.ts";
import { type Notice, noticeEventReason, parseNotice } from "../../protocol/notice.ts";

/** The newest notice of each pod, by its pod's UID. */
export type Notices = Map<string | undefined, Notice>;

/** Watches the Events of probes that have passed with a warning. Of those that carry no notice, only the name is kept. */
export function watchNotices({ watch }: Pick<Setup, "watch">): Cache<CoreEvent> {
  return watch(events, {
    fieldSelector: `reason=${noticeEventReason},involvedObject.kind=Pod`,
    isOptional: true,
    trim: ({
      metadata: { namespace, name, resourceVersion },
      involvedObject: { uid, fieldPath },
      message,
    }) => ({
      metadata: { namespace, name, resourceVersion },
      ...(parseNotice(message) ? { involvedObject: { uid, fieldPath }, message } : { involvedObject: {} }),
    }),
    // The Event names the main container, which has the MiniCluster's name.
    ownerKey: ({ metadata, involvedObject }) =>
      `${metadata.namespace}/${/\{(.*)\}/.exec(involvedObject.fieldPath ?? "")?.[1] ?? ""}`,
  });
}

/** The notices of a MiniCluster. Its Job has the same name, so `owner` may be either. */
export function noticesOf(cache: Cache<CoreEvent>, owner: KubeObject): Notices {
  const found = cache
    .ownedBy(keyOf(owner))
    .map(({ involvedObject, message }) => [involvedObject.uid, parseNotice(message) ?? {}] as const);
  return new Map(found.sort(([, a], [, b]) => (a.serial ?? 0) - (b.serial ?? 0)));
}
