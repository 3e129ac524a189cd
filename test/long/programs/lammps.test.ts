import { expect } from "vitest";
import { miniClusters } from "../../../src/kinds/minicluster/api/minicluster.ts";
import { clusterTest } from "../../support/fixtures.ts";

/** The step, temperature, energies and pressure of each line of thermodynamic output. */
const thermoOf = (log) =>
  log
    .slice(log.indexOf("Step "), log.indexOf("Loop time"))
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.trim().split(/ +/).map(Number));

clusterTest("the LAMMPS example on four pods gives what one process does", async ({ site }) => {
  const { code, stdout } = await site.muster("run", "examples/lammps.yaml");
  expect([code, stdout]).toEqual([0, expect.stringContaining("with 4 MPI tasks")]);

  const { spec } = await site.get(miniClusters, "lammps");
  const { log } = await site.complete({ ...spec, runtime: "plain", size: 1 });
  expect(log).toContain("with 1 MPI tasks");
  const expected = thermoOf(log);
  expect(expected.map(([step]) => step)).toEqual([0, 20, 40, 60, 80, 100]);
  expect(thermoOf(stdout)).toEqual(expected.map((row) => row.map((value) => expect.closeTo(value, 5))));
});
