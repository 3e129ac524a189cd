import * as z from "zod";
import { listedAttempts, listedPods } from "../../protocol/usage-report.ts";
import { int32, int64, text } from "../../schema/fields.ts";
import { instant, time } from "../../schema/status-fields.ts";

function amount(description: string): z.ZodNumber {
  return z.number().min(0).describe(description);
}

const podUsage = z.object({
  rank: int32(0).describe("The pod's index, which is 0 for the lead."),
  cpuSeconds: amount("The CPU time of the work in this pod."),
  peakMemoryBytes: int64(0).describe("The most memory that the work held in this pod at one time."),
  cpu: text("The cores in use in each interval, with spaces between. A dash stands for no reading."),
  memory: text("The highest sample of each interval, in MiB and in the same form."),
});

const attemptUsage = z.object({
  number: int32(0).describe("Counts the attempts from 1."),
  startTime: instant.describe("When its work began, to the millisecond."),
  seconds: amount("How long its work ran."),
});

const gpuUsage = z.object({
  count: int32(0).describe("How many GPUs the pods saw."),
  percent: int32(0)
    .optional()
    .describe("How much of the time they were busy, on average. MIG does not tell."),
  peakMemoryBytes: int64(0).optional().describe("The most memory in use on one GPU."),
});

export const usage = z.object({
  workSeconds: amount(
    "How long the work ran, to the millisecond. Waits for a queue, pods or files are left out.",
  ),
  cpuSeconds: amount("The CPU time of the work, in all pods and all attempts."),
  peakMemoryBytes: int64(0).describe(
    "The most memory that the work held in one pod, without the page cache.",
  ),
  overheadMemoryBytes: int64(0)
    .optional()
    .describe("What that pod held besides: the agent, a launcher or broker, and what the hooks left."),
  setupMemoryBytes: int64(0)
    .optional()
    .describe("The most that a pod held before the work began, as while its hooks ran."),
  busiestCores: amount("The cores that the busiest pod used, on average over the work.").optional(),
  throttledPercent: int32(0)
    .optional()
    .describe("How much of the CPU time that it wanted the limit withheld, in the pod that was worst hit."),
  gpu: gpuUsage.optional().describe("It is set if the image has `nvidia-smi`, and that sees a GPU."),
  attempts: z
    .array(attemptUsage)
    .optional()
    .describe(`The latest ${listedAttempts} attempts that have figures.`),
  podCount: int32(0).optional().describe("How many pods have figures."),
  pods: z
    .array(podUsage)
    .optional()
    .describe(
      `The pods, since the last lead started. Of more than ${listedPods}, those with the most and the least CPU and memory, and the first.`,
    ),
  startTime: time("When the first interval of `pods` began, to the millisecond."),
  intervalSeconds: amount("How long each interval is.").optional(),
});

export type Usage = z.output<typeof usage>;

/** The numbers of a pod's `cpu` or `memory`. An interval with no reading has none. */
export function readingsOf(series = ""): (number | undefined)[] {
  return (series.match(/\S+/g) ?? []).map((word) => (word === "-" ? undefined : Number(word)));
}
