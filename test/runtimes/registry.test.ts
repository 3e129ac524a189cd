import { expect, it } from "vitest";
import { runtimeNames } from "../../src/minicluster/api/runtimes.ts";
import { runtimeRows } from "../support/fixtures.ts";
import { planOf } from "../support/plans.ts";

// A Slurm job is a script and its steps, so test/slurm has its own suite.
it("every runtime that starts tasks has a row in the table that the shared tests run over", () => {
  expect(
    Object.values(runtimeRows)
      .map(([, spec]) => planOf(spec({ command: "true" })).spec.runtime)
      .sort(),
  ).toEqual(runtimeNames.filter((name) => name !== "slurm").sort());
});
