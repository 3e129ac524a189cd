import { expect, it } from "vitest";
import { spec } from "../minicluster/api/minicluster.ts";
import { parseSpec } from "./parse-spec.ts";

const containers = [{ image: "app", command: "true" }];

it("a spec with fields that only a newer CRD has is newer, and keeps the rest with its defaults", () => {
  const stored = { size: 2, later: 1, containers: [{ ...containers[0], sooner: [] }] };
  const parsed = parseSpec(spec, stored);
  expect(parsed).toMatchObject({ state: "newer", value: { size: 2, logging: { quiet: false } } });
  expect(parsed.message).toContain("does not know spec.containers[0].sooner, spec.later;");
  expect(stored.later).toBe(1);
});

it("so is a spec with a value that only a newer CRD has", () => {
  expect(parseSpec(spec, { runtime: "later", containers })).toMatchObject({
    state: "newer",
    message: expect.stringContaining("spec.runtime: later"),
  });
});

it("a newer spec need not keep the rules that its unknown fields may have changed", () => {
  const withoutCommand = { runtime: "mpich", containers: [{ image: "app" }] };
  expect(parseSpec(spec, withoutCommand).state).toBe("invalid");
  expect(parseSpec(spec, { ...withoutCommand, containers: [{ image: "app", sooner: ["x"] }] }).state).toBe(
    "newer",
  );
});

it("a spec that is wrong is invalid, and the message names the field", () => {
  expect(parseSpec(spec, { size: "two", later: 1, containers })).toEqual({
    state: "invalid",
    message: expect.stringMatching(/^spec\.size: /),
  });
});
