import fc from "fast-check";
import { expect, it } from "vitest";
import { forAll, textOf } from "../../test/support/properties.ts";
import { duration, durationMs } from "./duration.ts";
import { quantity, quantityValue } from "./fields.ts";

/** Writes a number of thousandths as a decimal number. */
const decimal = (thousandths) => (thousandths / 1000).toFixed(3);

it("a duration is the exact sum of its terms", () => {
  const microseconds = { ms: 1e3, s: 1e6, m: 6e7, h: 36e8 };
  const term = fc.tuple(fc.nat(100_000), fc.constantFrom(...Object.keys(microseconds)));
  forAll(1000, fc.array(term, { minLength: 1, maxLength: 4 }), (terms) => {
    const text = terms.map(([amount, unit]) => decimal(amount) + unit).join("");
    const total = terms.reduce((sum, [amount, unit]) => sum + amount * (microseconds[unit] / 1000), 0);
    expect(durationMs(text)).toBe(total / 1000);
  });
});

it("a duration of under 292 years can be read exactly if the schema takes it", () => {
  const outcomes = new Set();
  forAll(2000, textOf([..."019.-smhdµ ", "ms", "us", "ns"], 6), (text) => {
    const isValid = duration().safeParse(text).success;
    outcomes.add(isValid);
    expect(durationMs(text) >= 0).toBe(isValid);
  });
  expect(outcomes.size).toBe(2);
});

it("two ways to write one quantity have the same value", () => {
  const suffixes = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
  forAll(1000, fc.nat(1_000_000), fc.nat(8), (amount, step) => {
    const value = quantityValue(`${amount}${suffixes[step]}`);
    expect(quantityValue(`${decimal(amount)}${suffixes[step + 1]}`)).toBe(value);
    expect(quantityValue(`${amount}e${3 * (step - 3)}`)).toBe(value);
  });
  const binary = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
  forAll(200, fc.nat(1_000_000), fc.nat(6), (amount, step) => {
    expect(quantityValue(`${amount / 4}${binary[step]}`)).toBe((amount / 4) * 2 ** (10 * step));
  });
});

it("every quantity that the schema takes has a value", () => {
  const ending = textOf([..."05.+-eEimkKMG"], 3);
  forAll(2000, textOf([..."019."], 3), ending, (start, end) => {
    fc.pre(quantity.safeParse(start + end).success);
    expect(quantityValue(start + end)).not.toBeNaN();
  });
});
