import fc from "fast-check";
import { expect, it } from "vitest";
import { planOf } from "../../../test/support/plans.ts";
import { forAll } from "../../../test/support/properties.ts";
import { warningsFor } from "./warnings.ts";

const isWarnedOf = (command) =>
  warningsFor(planOf({ containers: [{ image: "app", command }] }).spec, "c").some(({ message }) =>
    message.startsWith("is not a shell line"),
  );

it("a shell operator is warned of exactly if it is outside quotes and substitutions", () => {
  const operators = ["&&", "|", ">", ";"];
  const others = ["a", '"a | b"', "'a > b'", "$(a && b)", '"a \\" | b"', '\\"', "\\'", '"a \\\n| b"'];
  forAll(300, fc.array(fc.constantFrom(...operators, ...others, ...others)), (words) => {
    expect(isWarnedOf(`app ${words.join(" ")}`)).toBe(words.some((word) => operators.includes(word)));
  });
});

it.each(["$(", '\\"', "a"])("the largest command is read to its end, though it repeats %s", (piece) => {
  expect(isWarnedOf(`app | "${piece.repeat(400_000)}`)).toBe(true);
});
