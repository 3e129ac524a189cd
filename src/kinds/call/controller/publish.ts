import type { Dependency } from "../../../controller/dependency-watch.ts";
import { recordEvent } from "../../../controller/events.ts";
import { writeStatus } from "../../../controller/status.ts";
import type { StoredCall } from "../api/call.ts";
import type { CallStatus } from "../api/status.ts";
import type { Context } from "./context.ts";
import { eventsFor } from "./status/events.ts";

/** What a pass has worked out. */
export interface Observed {
  status: CallStatus;
  /** What must wait until that status is stored. */
  followUp?: () => Promise<void>;
  dependencies?: Dependency[];
  delayMs?: number;
}

/** Results that trickle in are merged, since each write carries all of them. */
const statusIntervalMs = 1_000;

/** Stores a finding and acts on it. Resolves with the delay until the next pass. */
export async function publish(
  context: Context,
  call: StoredCall,
  observed: Observed,
): Promise<number | undefined> {
  const { client, caches, state, now } = context;
  const { status, followUp, delayMs } = observed;
  const previous = call.status;
  const fields = ["phase", "reason", "scheduledJobs", "lastScheduleTime", "lastMissedTime"] as const;
  const waitMs = (state.statusWrittenAt ?? 0) + statusIntervalMs - now();
  const isDeferred = waitMs > 0 && fields.every((field) => status[field] === previous?.[field]);
  const isWritten = !isDeferred && (await writeStatus(client, caches.calls, call, status));
  if (isWritten) state.statusWrittenAt = now();
  try {
    await followUp?.();
  } finally {
    const notices = isWritten ? eventsFor(call.metadata.name, previous, status) : [];
    await Promise.all(notices.map((notice) => recordEvent(context, caches.calls.kind, call, notice)));
  }
  return isDeferred ? Math.min(waitMs, delayMs ?? Infinity) : delayMs;
}
