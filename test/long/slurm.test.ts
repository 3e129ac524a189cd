import { expect } from "vitest";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { readTree, writeTree } from "../support/desk.ts";
import { clusterTest } from "../support/fixtures.ts";
import { guardNamespace } from "../support/guarded.ts";
import { expectOneWorld, runScript } from "../support/slurm-mpi.ts";
import { images } from "../support/specs.ts";
import { until } from "../support/until.ts";

clusterTest(
  "MPICH forms one world in a Slurm job, whose success names the steps that failed",
  async ({ site }) => {
    const id = await expectOneWorld(site, images.mpi);
    const { stdout } = await site.muster("status", id);
    expect(stdout).toContain(
      "Succeeded: the work exited with 0, but step 3 (mpi-steps) failed with 7, and 2 more of its 6 steps failed",
    );
    expect(stdout).toMatch(/^2 +mpi-hello +Succeeded +4 +2 .*\n3 +mpi-steps +Failed +4 +2 .* exit code 7$/m);
  },
);

clusterTest("Open MPI forms one world in a Slurm job", ({ site }) => expectOneWorld(site, images.openmpi));

clusterTest(
  "with no privileges, a job's names resolve, a profile cannot hide srun, and a failure names its task",
  async ({ site }) => {
    const user = ["--kubeconfig", await guardNamespace(site, "8")];
    const script = `#!/bin/bash
#SBATCH -N 2 -J plain
cd $SLURM_SUBMIT_DIR && pwd
for host in $(scontrol show hostnames); do LANG=C perl -e 'print "resolves\\n" if gethostbyname shift' $host; done
PATH=/usr/bin; for file in /etc/profile.d/*.sh; do source $file; done
srun bash -c 'exit $((SLURM_PROCID * 3))'
`;
    const { id, code, output } = await runScript(site, images.mpi, script, ...user);
    expect([code, output]).toEqual([
      3,
      `${site.desk}\nresolves\nresolves\nsrun: error: plain-${id}-1: task 1: Exited with exit code 3\n`,
    ]);
    const [{ status }] = await site.list(miniClusters);
    expect((await site.muster("logs", id)).stdout).not.toContain("DNS");
    expect(status).toMatchObject({
      failure: { task: 1, exitCode: 3 },
      message: expect.stringContaining("task 1 of step 0"),
    });
  },
);

clusterTest("a detached job saves its state at --signal, requeues itself and goes on", async ({ site }) => {
  writeTree(site.desk, {
    "job.sh": `#!/bin/bash
#SBATCH -N 2 -s -t 1 --signal=B:USR1@45 --open-mode=append -o out
[ -e state ] && exec srun cat state
trap 'echo saved >state; scontrol requeue $SLURM_JOB_ID' USR1
srun -J solver sleep 1000 2>/dev/null &
wait
`,
  });
  const muster = (...words) => site.atDesk(...words).done;
  const [, id] = /^Submitted batch job (\d+)\n$/.exec(
    (await muster("sbatch", "--image", images.mpi, "job.sh")).stdout,
  );
  expect((await muster("fetch", id)).code).toBe(0);
  expect(readTree(site.desk).out).toMatch(/DUE TO JOB REQUEUE \*\*\*\nsaved\nsaved\n$/);
  expect((await muster("logs", id)).stdout).toContain("saved\nsaved\n");
  expect((await muster("delete", id)).code).toBe(0);
});

clusterTest(
  "with no operator, fetch runs a chain to its last job, and a job lists its steps, and keeps its files when it is stopped",
  async ({ bare }) => {
    const muster = (...words) => bare.atDesk(...words).done;
    const sbatch = async (line, ...options) =>
      (
        await muster(
          "sbatch",
          "--parsable",
          "-s",
          "-o",
          "out",
          "--image",
          images.mpi,
          ...options,
          "--wrap",
          line,
        )
      ).stdout.trim();
    let id = await sbatch("sleep 3; echo a >a");
    for (const line of ["cp a b", "cp b c"]) id = await sbatch(line, `--dependency=afterok:${id}`);
    expect([(await muster("fetch", id)).code, readTree(bare.desk).c]).toEqual([0, "a\n"]);

    await bare.startOperator();
    id = await sbatch("echo so far; srun -J solver sleep 1000");
    await until(async () => (await muster("logs", id)).stdout.includes("so far"));
    await until(async () => /^0 +solver +Running +1 +1 /m.test((await muster("status", id)).stdout));
    await until(async () => (await bare.status(`wrap-${id}`)).attempts);
    expect(await muster("delete", id)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("muster suspend"),
    });
    for (const command of ["suspend", "fetch"]) expect((await muster(command, id)).code).toBe(0);
    expect(readTree(bare.desk).out).toMatch(/^so far\n[^]*CANCELLED/);
  },
);

clusterTest("fetch takes the ended jobs of an array that is suspended", async ({ stage }) => {
  const muster = (...words) => stage.atDesk(...words).done;
  const words = ["--parsable", "-s", "-o", "%a.out", "--array=1-2", "--image", images.mpi];
  const id = (
    await muster("sbatch", ...words, "--wrap", "echo up; [ $SLURM_ARRAY_TASK_ID = 1 ] || sleep 1000")
  ).stdout.trim();
  await until(async () => (await muster("status", id)).stdout.includes("1 of 2 succeeded"));
  for (const command of ["suspend", "fetch"]) expect((await muster(command, id)).code).toBe(0);
  expect([readTree(stage.desk), (await muster("delete", id)).code]).toEqual([{ "1.out": "up\n" }, 2]);
});

clusterTest("a standing cluster with no Flux takes jobs, their files and their input", async ({ site }) => {
  const submit = (...words) => site.atDesk("submit", ...words).done;
  expect(
    (await submit(..."--interactive --runtime openmpi --name box -N 2 --image".split(" "), images.openmpi))
      .code,
  ).toBe(0);
  const hello = await submit("--into", "box", "-N", "2", "--tasks", "3", "--", "mpi-hello");
  expect([hello.code, hello.stdout.match(/\/3 on box-\d sum 3/g).length]).toEqual([0, 3]);

  writeTree(site.desk, { dätä: "file\n" });
  const words = [
    "--into",
    "box",
    "--upload",
    "dätä",
    "--download",
    "both",
    "--",
    "sh",
    "-c",
    "cat dätä - >both; exit 4",
  ];
  expect((await site.startMuster("submit", words, "input\n", site.desk).done).code).toBe(4);
  expect(readTree(site.desk).both).toBe("file\ninput\n");

  const id = (await submit("--into", "box", "-d", "--", "sh", "-c", "echo up; sleep 1000")).stdout.trim();
  await until(async () => (await site.muster("logs", "box", "--job", id)).stdout === "up\n");
  expect((await site.muster("delete", "box", "--job", id)).code).toBe(0);
  await until(async () => /Failed .* it was cancelled/.test((await site.muster("status", "box")).stdout));
});
