import type { KubeObject } from "../../kube/objects.ts";
import { timestamp } from "../../kube/objects.ts";
import { durationMs } from "../../schema/duration.ts";
import { ExpressionError } from "../../schema/expression.ts";
import { FieldError } from "../errors.ts";
import { sharesOf } from "./distribution.ts";
import type { Timeline } from "./schema.ts";

const centurySeconds = 100 * 365 * 86_400;

function runningSums(values: number[]): number[] {
  let sum = 0;
  return values.map((value) => (sum += value));
}

/**
 * The seconds after its parent's creation at which each job is due. Frisbee rounds each job's share to a
 * hundredth and each gap to a second. Those rounded offsets are used if the last is within 2% of the total.
 * Otherwise the shares are not rounded.
 */
export function timelineOffsets({ total, distribution }: Timeline, jobs: number): number[] {
  const seconds = (durationMs(total) ?? 0) / 1000;
  const isConstant = distribution.name === "constant";
  const span = isConstant ? seconds * jobs : seconds;
  if (!(span > 0 && span < centurySeconds))
    throw new ExpressionError("must span more than 0s and under 100 years");
  const shares = sharesOf(distribution, jobs);
  const rounded = runningSums(shares.map((share) => Math.round((Math.round(100 * share) / 100) * seconds)));
  if (Math.abs((rounded.at(-1) ?? 0) - span) <= span * 0.02) return rounded;
  return runningSums(shares).map((share) => Math.round(share * seconds));
}

/** The time at which each job of a timeline is due, for `status.expectedTimeline`. */
export function expectedTimeline(
  { metadata }: KubeObject,
  timeline: Timeline | undefined,
  jobs: number,
): string[] | undefined {
  const createdAt = Date.parse(metadata.creationTimestamp ?? "");
  try {
    return (
      timeline && timelineOffsets(timeline, jobs).map((seconds) => timestamp(createdAt + seconds * 1000))
    );
  } catch (cause) {
    throw cause instanceof ExpressionError
      ? new FieldError("spec.schedule.timeline", cause.message, { cause })
      : cause;
  }
}
