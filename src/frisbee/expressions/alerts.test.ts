import fc from "fast-check";
import { expect, it } from "vitest";
import { forAll, textOf, unlessRefused } from "../../../test/support/properties.ts";
import { ExpressionError } from "../../schema/expression.ts";
import { compilePattern, findGroups } from "../../schema/pattern.ts";
import { checkMetrics } from "./metrics.ts";

const isTaken = (source) => !!unlessRefused(ExpressionError, () => checkMetrics(source) ?? true);

it("an alert is taken exactly if its quantities and its period are valid, whatever its metric is named", () => {
  const amounts = fc.array(fc.constantFrom("300M", "-4", "0.5", "1Gi", "lots"), { maxLength: 3 });
  const period = fc.constantFrom("5m", "1h30m", "2d", "soon");
  forAll(100, textOf([..."aé /,()"], 8, 1), amounts, period, (metric, list, time) => {
    const source = `avg() of query(board/2/${metric}, 1m, now) is above(${list.join(", ")}) for (${time})`;
    expect(isTaken(source)).toBe(list.length <= 2 && !list.includes("lots") && time !== "soon");
  });
});

it("any text is a pattern that can be searched for, or gives an ExpressionError", () => {
  const pieces = [..."ab.*+?|()[]^$\\-{},", "{2}", "{999}", "(?i)", "(?P<n>", "\\p{L}", "[:alpha:]", "😀"];
  const outcomes = new Set();
  forAll(1500, textOf(pieces, 6), (source) => {
    outcomes.add(unlessRefused(ExpressionError, () => !!findGroups(compilePattern(source), "ab😀")));
  });
  expect(outcomes).toEqual(new Set([true, false, undefined]));
});
