import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { run } from "../../src/sandbox/commands.ts";
import { images } from "../../src/sandbox/layout.ts";
import { startRealSlurm, whyNoRealSlurm } from "../../test/slurm/real-slurm.ts";
import type { Settings } from "../benchmark.ts";
import { untilMachineIsIdle } from "../machine.ts";
import { thisBuild, withOperator } from "../operators.ts";
import { BenchSandbox } from "../sandbox.ts";

const steps = 100;

/** The same script runs under both. It times its own steps, after one that warms the nodes up. */
const script = `#!/bin/bash
#SBATCH --nodes=4 --oversubscribe --output=time.txt
set -e
sleep 3
srun true
began=$EPOCHREALTIME
for ((step = 0; step < ${steps}; step++)); do srun true; done
echo "$began $EPOCHREALTIME"
`;

/** Resolves with the milliseconds for one step. `submit` runs job.sh from a folder, to its end. */
async function timeSteps(submit: (folder: string) => Promise<unknown>): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), "muster-bench-"));
  try {
    await writeFile(join(folder, "job.sh"), script);
    await untilMachineIsIdle();
    await submit(folder);
    const output = await readFile(join(folder, "time.txt"), "utf8");
    const [, began, ended] = /^([\d.]+) ([\d.]+)$/m.exec(output) ?? [];
    if (!ended) throw new Error(`a step has failed: ${output}`);
    return ((Number(ended) - Number(began)) * 1000) / steps;
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function underSlurm(cwd: string): Promise<void> {
  const slurm = await startRealSlurm();
  await slurm.run(["sbatch", "--wait", "job.sh"], { cwd }).finally(() => slurm.stop());
}

/** Times `srun true` on four pods, and on the four nodes of a real Slurm on this machine. */
export async function srunSteps({ rounds, record }: Settings): Promise<void> {
  const obstacle = whyNoRealSlurm();
  if (obstacle) console.error(`srun is measured without real Slurm, since ${obstacle}`);
  const sandbox = await BenchSandbox.boot();
  const options = ["--kubeconfig", sandbox.status.kubeconfig, "--image", images.mpi, "--wait"];
  const underMuster = (cwd: string): Promise<string> =>
    run(process.execPath, [resolve("dist/muster.js"), "sbatch", ...options, "job.sh"], { cwd });
  await withOperator(sandbox, thisBuild, async () => {
    for (let round = 0; round < rounds; round++) {
      record("srun true on 4 nodes", "Muster", await timeSteps(underMuster));
      await sandbox.cleanUp();
      if (!obstacle) record("srun true on 4 nodes", "Slurm", await timeSteps(underSlurm));
    }
  });
}
