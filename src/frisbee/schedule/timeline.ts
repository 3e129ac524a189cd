import { durationMs } from "../../schema/duration.ts";
import { ExpressionError } from "../expressions/error.ts";
import type { Timeline } from "./schema.ts";

const centurySeconds = 100 * 365 * 86_400;

function weight({ name, histogram }: Timeline["distribution"], x: number, jobs: number): number {
  if (name === "normal") return Math.exp(-((x - 1 - Math.floor(jobs / 2)) ** 2) / 32);
  if (name !== "pareto") return 1;
  const { scale, shape } = histogram ?? { scale: 1, shape: 0.1 };
  return x < scale ? 0 : (shape * scale ** shape) / x ** (shape + 1);
}

function runningSums(values: number[]): number[] {
  let sum = 0;
  return values.map((value) => (sum += value));
}

/**
 * The seconds after the Call's creation at which each job is due. Frisbee rounds each job's share to a
 * hundredth and each gap to a second. Those rounded offsets are used if the last is within 2% of the total.
 * Otherwise the shares are not rounded.
 */
export function timelineOffsets({ total, distribution }: Timeline, jobs: number): number[] {
  const seconds = (durationMs(total) ?? 0) / 1000;
  const isConstant = distribution.name === "constant";
  const span = isConstant ? seconds * jobs : seconds;
  if (!(span > 0 && span < centurySeconds))
    throw new ExpressionError("must span more than 0s and under 100 years");
  const weights = Array.from({ length: jobs }, (_, index) => weight(distribution, index + 1, jobs));
  const sum = weights.reduce((a, b) => a + b, 0);
  if (!(sum > 0 && sum < Infinity && weights.every((each) => each >= 0)))
    throw new ExpressionError(
      `pareto needs a shape above 0, and a scale above 0 and at most the ${jobs} jobs`,
    );
  const shares = weights.map((each) => (isConstant ? 1 : each / sum));
  const rounded = runningSums(shares.map((share) => Math.round((Math.round(100 * share) / 100) * seconds)));
  if (Math.abs((rounded.at(-1) ?? 0) - span) <= span * 0.02) return rounded;
  return runningSums(shares).map((share) => Math.round(share * seconds));
}
