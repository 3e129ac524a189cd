import type { StoredCall } from "../api/frisbee/call.ts";
import type { CallStatus } from "../api/frisbee/call-status.ts";
import { recordEvent } from "../runtime/events.ts";
import type { Interest } from "../runtime/lookout.ts";
import { writeStatus } from "../runtime/status.ts";
import type { Context } from "./context.ts";
import { noticesOf } from "./status/notices.ts";

/** What a pass has worked out. */
export interface Finding {
  status: CallStatus;
  /** What must wait until that status is stored. */
  followUp?: () => Promise<void>;
  interests?: Interest[];
  delayMs?: number;
}

/** Results that trickle in are merged, since each write carries all of them. */
const statusIntervalMs = 1_000;

/** Stores a finding and acts on it. Resolves with the delay until the next pass. */
export async function publish(
  context: Context,
  call: StoredCall,
  finding: Finding,
): Promise<number | undefined> {
  const { client, caches, memo, now } = context;
  const { status, followUp, delayMs } = finding;
  const previous = call.status;
  const fields = ["phase", "reason", "scheduledJobs", "lastScheduleTime", "lastMissedTime"] as const;
  const waitMs = (memo.statusWrittenAt ?? 0) + statusIntervalMs - now();
  const isDeferred = waitMs > 0 && fields.every((field) => status[field] === previous?.[field]);
  const isWritten = !isDeferred && (await writeStatus(client, caches.calls, call, status));
  if (isWritten) memo.statusWrittenAt = now();
  try {
    await followUp?.();
  } finally {
    const notices = isWritten ? noticesOf(call.metadata.name, previous, status) : [];
    await Promise.all(notices.map((notice) => recordEvent(context, caches.calls.kind, call, notice)));
  }
  return isDeferred ? Math.min(waitMs, delayMs ?? Infinity) : delayMs;
}
