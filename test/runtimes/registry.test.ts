import { expect, it } from "vitest";
import { runtimeNames } from "../../src/minicluster/api/runtimes.ts";
import { runtimeRows } from "../support/fixtures.ts";
import { planOf } from "../support/plans.ts";

it("every runtime has a row in the table that the shared tests run over", () => {
  expect(
    Object.values(runtimeRows)
      .map(([, spec]) => planOf(spec({ command: "true" })).spec.runtime)
      .sort(),
  ).toEqual(runtimeNames.toSorted());
});
