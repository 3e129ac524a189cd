import { describe, expect } from "vitest";
import { borrowMpi } from "../../../support/borrowed-mpi.ts";
import { clusterTest, fluxTest } from "../../../support/fixtures.ts";
import { running } from "../../../support/script.ts";
import { expectOneWorld, runScript } from "../../../support/slurm-mpi.ts";
import { flux, images, mpich, openmpi, quiet } from "../../../support/specs.ts";

const sortedLines = (text) => text.trim().split("\n").sort();
const spread = { size: 3, spread: "required" };

describe.each([
  ["4.1", images.openmpi4],
  ["5", images.openmpi],
])("Open MPI %s", (_, image) => {
  clusterTest("an allreduce spans three nodes, with neighbouring tasks in one pod", async ({ site }) => {
    const { log, phase } = await site.complete(
      openmpi({ image, command: "mpi-hello" }, { ...spread, tasks: 5, ...quiet }),
    );
    const hello = [0, 0, 1, 1, 2].map((pod, task) => `rank ${task}/5 on c-${pod} sum 10`);
    expect([phase, sortedLines(log)]).toEqual(["Succeeded", hello]);
  });

  clusterTest.for([
    ["segv", { exitCode: 139, signal: "SIGSEGV" }],
    ["abort", { exitCode: 3 }],
  ])("the task that fails by %s gets the blame", async ([how, failure], { site }) => {
    const command = `mpi-steps --steps 2000 --fail ${how} --rank 1 --step 3`;
    expect(await site.complete(openmpi({ image, command }, spread))).toMatchObject({
      reason: "WorkloadFailed",
      attempts: 1,
      failure: { task: 1, pod: expect.stringMatching(/^c-1-/), ...failure },
    });
  });

  clusterTest("a launcher script's mpirun spans the pods", async ({ site }) => {
    const main = { image, command: "mpirun mpi-hello", launcher: true };
    expect((await site.complete(openmpi(main, spread))).log).toContain("rank 2/3 on c-2 sum 3");
  });
});

fluxTest("Open MPI 4.1 forms one world under Flux", async ({ site }) => {
  const more = { size: 2, podTemplate: borrowMpi(images.openmpi4, "/opt/conda") };
  const { log } = await site.complete(flux({ command: "/opt/conda/bin/other-hello" }, more));
  expect(log).toContain("rank 1/2 on c-1 sum 1");
});

clusterTest("Open MPI 4.1 forms one world in a Slurm job", ({ site }) =>
  expectOneWorld(site, images.openmpi4),
);

describe("Intel MPI", () => {
  const image = images.intelmpi;
  const allreduce = "IMB-MPI1 allreduce -npmin 4 -msglog 2:2 -iter 3";

  clusterTest.for([
    ["as the command", { command: allreduce }],
    ["in a launcher script", { command: `mpirun -n 4 ${allreduce}`, launcher: true }],
  ])("an allreduce spans three nodes %s", async ([, main], { site }) => {
    const { log, phase } = await site.complete(mpich({ image, ...main }, { ...spread, tasks: 4 }));
    expect([phase, log]).toEqual(["Succeeded", expect.stringContaining("#processes = 4")]);
  });

  clusterTest("srun and a bare mpirun each span the nodes of a Slurm job", async ({ site }) => {
    const script = `#!/bin/bash
#SBATCH -N 2 --ntasks-per-node=2
export I_MPI_PMI_LIBRARY=/usr/lib64/libpmi.so
srun ${allreduce}; mpirun ${allreduce}; mpirun hostname | sort | uniq -c`;
    const { code, output } = await runScript(site, image, script);
    expect([code, output.match(/#processes = 4|^ +2 job-\d+-[01]$/gm).length], output).toEqual([0, 4]);
  });

  clusterTest(
    "a script's mpirun has the tasks that were asked for, and its failure is the script's",
    async ({ site }) => {
      const main = {
        image,
        ...running(site, "mpirun hostname >>hosts; mpirun no-such-program; exit 9"),
        launcher: true,
      };
      expect(await site.complete(mpich(main, { size: 2, tasks: 6 }))).toMatchObject({
        reason: "WorkloadFailed",
        exitCode: 9,
      });
      expect(site.lines("hosts").sort()).toEqual(["c-0", "c-0", "c-0", "c-1", "c-1", "c-1"]);
    },
  );

  clusterTest("a task that crashes while the others wait in MPI_Init gets the blame", async ({ site }) => {
    const script = `hostname >>hosts; [ $MUSTER_TASK = 3 ] || exec ${allreduce}; sleep 2; kill -SEGV $$`;
    expect(
      await site.complete(mpich({ image, ...running(site, script) }, { ...spread, tasks: 4 })),
    ).toMatchObject({
      attempts: 1,
      failure: { task: 3, signal: "SIGSEGV" },
    });
    expect(site.lines("hosts").sort()).toEqual(["c-0", "c-0", "c-1", "c-2"]);
  });
});

clusterTest.for([
  ["hello-openmpi", "rank 3/4 on hello-openmpi-3 sum 6"],
  ["plain", "task 0 of 6 on plain-0: 168 primes from 1"],
])("the example %s runs as it is, with no operator", async ([name, line], { bare }) => {
  const { code, stdout } = await bare.muster("run", `examples/${name}.yaml`);
  expect([code, stdout.split("\n")]).toEqual([0, expect.arrayContaining([line])]);
});
