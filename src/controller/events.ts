import { randomBytes } from "node:crypto";
import { messageOf } from "../kube/errors.ts";
import { type KubeObject, keyOf, timestamp } from "../kube/objects.ts";
import { events, type Resource } from "../kube/resources.ts";
import type { Environment } from "./environment.ts";

export interface NewEvent {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** Records an Event. Status is the lasting record, so a failure here is logged and not retried. */
export async function recordEvent(
  { client, log, now }: Environment,
  { apiVersion, kind }: Resource,
  object: KubeObject,
  event: NewEvent,
): Promise<void> {
  const { name, namespace, uid } = object.metadata;
  const time = timestamp(now());
  log.info({ kind, key: keyOf(object), reason: event.reason, detail: event.message }, "event");
  try {
    await client.create(events, {
      metadata: { namespace, name: `${name}.${randomBytes(8).toString("hex")}` },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      ...event,
      source: { component: "muster" },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    });
  } catch (error) {
    log.warn({ kind, key: keyOf(object), error: messageOf(error) }, "event not recorded");
  }
}
