import fc from "fast-check";
import { expect, it } from "vitest";
import { forAll, textOf, unlessRefused } from "../../../../test/support/properties.ts";
import { setField } from "./set-field.ts";

const podSpec = () => ({ containers: [{ name: "main" }] });

it("a map's key and its value are set as they were written", () => {
  const key = textOf([..."a./", "__proto__", "constructor", "PodSpec", "VolumeSource"], 3, 1);
  forAll(300, key, fc.string(), (key, value) => {
    const spec = podSpec();
    setField(spec, `PodSpec.NodeSelector.${key}`, value);
    expect(Object.entries(spec.nodeSelector)).toEqual([[key, value]]);
  });
});

it("any path sets a field of the spec or is refused in words, and changes nothing else", () => {
  const names = "Containers 0 1 length Image TTY Resources Limits cpu Priority __proto__ constructor PodSpec";
  const steps = fc.array(fc.constantFrom(...names.split(" "), ""), { maxLength: 3 });
  const start = fc.constantFrom([], ["Containers", "0"]);
  const outcomes = new Set();
  forAll(2000, start, steps, fc.constantFrom("1", "true", "text"), (start, rest, value) => {
    const spec = podSpec();
    const isSet = unlessRefused(Error, () => setField(spec, [...start, ...rest].join("."), value) ?? true);
    outcomes.add(isSet);
    if (isSet) expect(JSON.stringify(spec)).not.toBe(JSON.stringify(podSpec()));
    expect([Object.keys(Object.prototype), spec.containers.length]).toEqual([[], 1]);
  });
  expect(outcomes.size).toBe(2);
});
