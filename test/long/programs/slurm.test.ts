import { cpSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { pods } from "../../../src/kube/resources.ts";
import { miniClusters } from "../../../src/minicluster/api/minicluster.ts";
import { readTree } from "../../support/desk.ts";
import { clusterTest } from "../../support/fixtures.ts";
import { images } from "../../support/specs.ts";

/** Submits an example unedited, and resolves with the job's id and the folder's files once it has succeeded. */
async function sbatch(site, image, ...words) {
  cpSync("examples/slurm", site.desk, { recursive: true });
  const run = await site.atDesk("sbatch", "--wait", "--parsable", "--image", image, ...words).done;
  const files = readTree(site.desk);
  expect(run.code, `${run.stderr}${files["train.out"] ?? ""}`).toBe(0);
  return { id: run.stdout.trim(), files };
}

const hasSpread = async (site) =>
  new Set((await site.list(pods, "muster/minicluster")).map(({ spec }) => spec.nodeName)).size > 1;

clusterTest(
  "LAMMPS is prepared, runs in two steps on three nodes, and gives the answer of one process",
  async ({ site }) => {
    const { id, files } = await sbatch(site, images.lammps, "lammps.sh");
    for (const log of ["warm.log", "melt.log"]) expect(files[log]).toContain("with 3 MPI tasks");
    expect(Object.keys(files)).toEqual(expect.arrayContaining(["part.2.100", `melt-${id}.out`]));
    const [{ status }] = await site.list(miniClusters);
    expect(status.steps).toMatchObject(Array(2).fill({ name: "lmp", tasks: 3, pods: 3, exitCode: 0 }));

    const rawScript = `srun() { "$@"; }; module() { :; }; SLURM_SUBMIT_DIR=.\n${readFileSync("examples/slurm/lammps.sh", "utf8")}`;
    const { log } = await site.complete({
      runtime: "plain",
      containers: [{ image: images.lammps, commands: { rawScript } }],
    });
    expect(files["energy.txt"]).toMatch(/^2048 atoms/);
    expect(log).toContain(files["energy.txt"]);
  },
);

clusterTest("an array of 20 runs on several nodes, and each job's files come back", async ({ stage }) => {
  const { id, files } = await sbatch(stage, images.mpi, "array.sh");
  const indexes = Array.from({ length: 20 }, (_, at) => at + 1);
  expect(indexes.map((index) => files[`logs/${id}_${index}.out`])).toEqual(
    indexes.map((index) => `counted up to ${index}000\n`),
  );
  // There are 2,262 primes below 20,000.
  expect(indexes.reduce((sum, index) => sum + Number(files[`counts/${index}`]), 0)).toBe(2262);
  expect(await hasSpread(stage)).toBe(true);
  expect((await stage.muster("logs", `${id}_7`)).stdout).toContain("counted up to 7000");
});

clusterTest(
  "srun torchrun finds the head node through scontrol, and trains one model on three nodes",
  async ({ site }) => {
    const { id, files } = await sbatch(site, images.torch, "torchrun.sh");
    const ends = files["train.out"].match(/(?<=^rank \d of 3 on ).*/gm).sort();
    expect(ends).toEqual([0, 1, 2].map((rank) => `train-${id}-${rank}: y = 3.000 x + 1.000`));
    expect(files["model.pt"]).toBeDefined();
  },
);
