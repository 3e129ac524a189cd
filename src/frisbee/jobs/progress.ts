import * as z from "zod";
import { instant, time } from "../../schema/status-fields.ts";
import type { Lifecycle } from "../lifecycle.ts";

/** What the status of a Call, a Cluster or a Cascade holds of each job. */
export interface JobResult {
  /** Unset until the job is scheduled. */
  phase?: string;
  reason?: string;
  message?: string;
  /** The pod that a Call's job runs in. */
  target?: string;
  completionTime?: string;
}

/** How far a Call, a Cluster or a Cascade has got with its jobs. */
export interface Progress extends Lifecycle {
  results?: JobResult[];
  scheduledJobs?: number;
  lastScheduleTime?: string;
  expectedTimeline?: string[];
}

/** The status fields that tell how a Call's, a Cluster's or a Cascade's jobs are paced. */
export const scheduleStatus = {
  scheduledJobs: z
    .int()
    .optional()
    .describe("The index of the last job that was started; -1 before the first."),
  lastScheduleTime: time("When that job started."),
  expectedTimeline: z.array(instant).optional().describe("When each job of a timeline is due."),
  completionTime: time("When it ended."),
};

/** The value for `status.queuedJobs`, which is left out above 128 KiB. */
export function queueIfSmall<T>(queue: T[]): T[] | undefined {
  return queue.length > 0 && Buffer.byteLength(JSON.stringify(queue)) <= 128 * 1024 ? queue : undefined;
}
