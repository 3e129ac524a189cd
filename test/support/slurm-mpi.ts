import { expect } from "vitest";
import { readTree, writeTree } from "./desk.ts";

/** Submits a script, which may ask for more CPUs than the sandbox has. Resolves with the run, and the job's output as `output`. */
export async function runScript(site, image, script, ...options) {
  writeTree(site.desk, { "job.sh": script });
  const words = [
    "--wait",
    "--parsable",
    "--oversubscribe",
    "--output=out",
    "--image",
    image,
    ...options,
    "job.sh",
  ];
  const run = await site.atDesk("sbatch", ...words).done;
  return { ...run, id: run.stdout.trim(), output: readTree(site.desk).out };
}

/** Checks that an image's MPI forms one world under srun and under a bare mpirun, and that a task's failure ends the step. */
export async function expectOneWorld(site, image) {
  const script = `#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2 --job-name=mpi
srun hostname -i | wc -w
for launcher in srun mpirun 'srun -m cyclic'; do $launcher mpi-hello | sort; done
srun mpi-steps --fail abort --rank 2 --step 1 --code 7 &>/dev/null; echo "abort $?"
srun mpi-steps --fail segv --rank 3 --step 1 --steps 1000 &>/dev/null; echo "crash $?"
srun bash -c '((SLURM_PROCID == 1)) || exec mpi-hello' 2>&1 | grep -o 'task 1 ended without calling MPI_Init'
`;
  const { id, code, stderr, output } = await runScript(site, image, script);
  const world = (pods) => pods.map((pod, rank) => `rank ${rank}/4 on mpi-${id}-${pod} sum 6`);
  expect([code, output?.split("\n")], stderr).toEqual([
    0,
    [
      "4",
      ...[...world([0, 0, 1, 1]), ...world([0, 0, 1, 1]), ...world([0, 1, 0, 1])],
      ...["abort 7", "crash 139", "task 1 ended without calling MPI_Init", ""],
    ],
  ]);
  return id;
}
