import { expect, it } from "vitest";
import { merge } from "./merge.ts";

/** How often merging two lists of variables of this length reads a variable's name. */
function readsFor(length) {
  let reads = 0;
  const list = (prefix) =>
    Array.from({ length }, (_, index) => ({
      get name() {
        reads++;
        return `${prefix}${index}`;
      },
    }));
  expect(merge({ env: list("A") }, { env: list("B") }).env).toHaveLength(2 * length);
  return reads;
}

it("merging lists that are ten times as long takes ten times as many steps", () => {
  expect(readsFor(2_000)).toBe(10 * readsFor(200));
});
