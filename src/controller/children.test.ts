import { expect, it } from "vitest";
import { findLongList } from "./children.ts";

const podWith = (length) => ({ spec: { hostname: null, containers: [{}, { env: Array(length).fill({}) }] } });

it("a list may have 10,000 entries, and a longer one is found at any depth", () => {
  expect(findLongList(podWith(10_000))).toBeUndefined();
  expect(findLongList(podWith(10_001))).toBe("spec.containers.1.env");
});
