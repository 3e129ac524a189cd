import { readFileSync } from "node:fs";
import { split } from "shlex";
import { expect } from "vitest";
import { miniClusters } from "../../../src/minicluster/api/minicluster.ts";
import { readTree, writeTree } from "../../support/desk.ts";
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

clusterTest(
  "the README's first command, run three times with an edited input, leaves each run's results",
  async ({ site }) => {
    const [command] = /^muster submit .*/m.exec(readFileSync("README.md", "utf8"));
    const words = split(
      command
        .replace("my/lammps", "localhost/muster/lammps:dev")
        .replace("--upload in.lj", "--upload . --overwrite"),
    );
    const [, input] = /^cat >in\.lj <<'EOF'\n(.*?)^EOF/ms.exec(readFileSync("docs/tutorial.md", "utf8"));
    for (const cells of [4, 5, 6]) {
      writeTree(site.desk, {
        "in.lj": input.replace("0 8 0 8 0 8", `0 ${cells} 0 4 0 4`).replace("run 200", "run 100"),
      });
      const { code, stdout, stderr } = await site.atDesk(...words.slice(1)).done;
      expect([code, stdout], stderr).toEqual([0, expect.stringContaining("with 4 MPI tasks")]);
      // The lattice has four atoms in each cell.
      const dump = expect.stringContaining(`NUMBER OF ATOMS\n${cells * 64}\n`);
      expect(readTree(site.desk)).toEqual({ "in.lj": expect.any(String), "dump.0": dump, "dump.100": dump });
    }
  },
);
