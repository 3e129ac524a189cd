import fc from "fast-check";
import { expect, it } from "vitest";
import { drawable, thinned, timeScale, valueScale, variableScale } from "./scales.ts";
import { shortNames } from "./short-names.ts";

const amount = fc.oneof(
  fc.integer(),
  fc.double({ min: -1e30, max: 1e30, noNaN: true }),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
);
const close = fc
  .tuple(fc.double({ min: -1e9, max: 1e9, noNaN: true }), fc.integer({ min: 1, max: 16 }))
  .map(([value, digits]) => [value, value * (1 + 10 ** -digits)]);

function expectOnAxis({ at, ticks }, values) {
  for (const position of [...values.map(at), ...ticks.map((tick) => tick.at)])
    expect(Math.abs(position - 50)).toBeLessThan(50.5);
  expect(ticks.length).toBeGreaterThan(0);
  expect(new Set(ticks.map(({ label }) => label)).size).toBe(ticks.length);
}

it("any results lie on their axis, whose labels all differ", () => {
  fc.assert(
    fc.property(fc.oneof(fc.array(amount, { minLength: 1 }), close), (given) => {
      const values = given.flatMap((value) => drawable(value) ?? []);
      fc.pre(values.length > 0);
      expectOnAxis(thinned(valueScale(values)), values);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

it("any values of a variable lie on their axis, in order", () => {
  fc.assert(
    fc.property(fc.uniqueArray(fc.integer(), { minLength: 2, maxLength: 30, size: "max" }), (values) => {
      const scale = variableScale(values);
      expectOnAxis(scale, values);
      const positions = values.toSorted((a, b) => a - b).map(scale.at);
      expect(positions).toEqual(positions.toSorted((a, b) => a - b));
    }),
    { seed: 1 },
  );
});

it.each([
  [0, "0s 0.2s 0.4s 0.6s 0.8s 1s"],
  [41_000, "0s 10s 20s 30s 40s"],
  [9_000_000, "0s 30m 1h 1h30m 2h 2h30m"],
  [30 * 86_400_000, "0s 5d 10d 15d 20d 25d 30d"],
])("a time of %d ms has the labels %s", (span, labels) => {
  expect(
    timeScale(5000, 5000 + span)
      .ticks.map(({ label }) => label)
      .join(" "),
  ).toBe(labels);
});

it.each([
  [
    ["gmres", "cg"],
    ["gmres", "cg"],
  ],
  [
    ["/data/campaign-2027/meshes/a/wing-section.msh", "/data/campaign-2027/meshes/b/wing-section.msh"],
    ["…a/…", "…b/…"],
  ],
  [
    ["registry.example.com/team/app", "registry.example.com/team/app:2"],
    ["…app", "…app:2"],
  ],
])("the values %j are shown as %j", (values, shown) => {
  expect(shortNames(values)).toEqual(shown);
});
