import { ExpressionError } from "../../schema/expression.ts";
import type { Distribution } from "./schema.ts";

function weight({ name, histogram }: Distribution, x: number, jobs: number): number {
  if (name === "normal") return Math.exp(-((x - 1 - Math.floor(jobs / 2)) ** 2) / 32);
  if (name !== "pareto") return 1;
  const { scale, shape } = histogram ?? { scale: 1, shape: 0.1 };
  return x < scale ? 0 : (shape * scale ** shape) / x ** (shape + 1);
}

/** Each job's share of a total. They add up to 1, except under `constant`, which gives every job the whole. */
export function sharesOf(distribution: Distribution, jobs: number): number[] {
  const weights = Array.from({ length: jobs }, (_, index) => weight(distribution, index + 1, jobs));
  const sum = weights.reduce((a, b) => a + b, 0);
  if (!(sum > 0 && sum < Infinity && weights.every((each) => each >= 0)))
    throw new ExpressionError(
      `pareto needs a shape above 0, and a scale above 0 and at most the ${jobs} jobs`,
    );
  return weights.map((each) => (distribution.name === "constant" ? 1 : each / sum));
}

/** Puts the object's `defaultDistribution` in place of a distribution that is named `default`. */
export function resolveDefault(distribution: Distribution, fallback: Distribution | undefined): Distribution {
  if (distribution.name !== "default") return distribution;
  if (fallback && fallback.name !== "default") return fallback;
  throw new ExpressionError(
    "the distribution default needs a Cluster's defaultDistribution with another name",
  );
}
