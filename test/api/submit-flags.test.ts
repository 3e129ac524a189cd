import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { muster } from "../support/cli.ts";
import { writeTree } from "../support/desk.ts";

const cwd = writeTree(mkdtempSync(join(tmpdir(), "muster-flags-")), {
  "job.sh": "cd out && srun ./solver\n",
  "index.sh": "echo $SLURM_ARRAY_TASK_ID\n",
  "portable.sh": "if command -v srun; then srun ./solver; else ./solver; fi\n",
  "setup.sh": "module load solver\r\n",
});
afterAll(() => rmSync(cwd, { recursive: true }));

async function dryRun(flags, ...program) {
  const args = ["submit", "--dry-run", "-o", "json", "--image", "app", ...flags.split(" ")];
  const { code, stdout, stderr } = await muster([...args, "--", ...program], { cwd });
  return { code, stderr, spec: code === 0 ? JSON.parse(stdout).spec : undefined };
}

test.concurrent.for([
  ["--matrix N=1,2,4", ["solver"], "N only sets a variable"],
  ["--matrix I=1-3", ["solver"], "for a range, write I=1..3"],
  ["--matrix T=0.1..0.3", ["solver"], "0.1..0.3 is taken as one value"],
  ["-N 2", ["bash", "-c", "cd $SLURM_SUBMIT_DIR"], "$SLURM_SUBMIT_DIR is not set here"],
  ["--matrix I=1..2", ["bash", "-c", "echo $((SLURM_ARRAY_TASK_ID-1))"], "use --matrix SLURM_ARRAY_TASK_ID="],
  ["--matrix MESH=a,b", ["solver", "$MESH"], "no shell expands $MESH"],
])("%s is a likely slip, and gets a warning", async ([flags, program, warning]) => {
  expect(await dryRun(flags, ...program)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(warning),
  });
});

test.concurrent("a matrix takes ranges, and a size that the script reads is no slip", async () => {
  const { spec, stderr } = await dryRun(
    "--matrix N=08..10,-2..2..4",
    "bash",
    "-c",
    "solver $N ${SLURM_NTASKS:-1}",
  );
  expect([spec.actions[0].matrix, stderr]).toEqual([
    [{ name: "N", values: ["08", "09", "10", "-2", "2"] }],
    "",
  ]);
});

test.concurrent.for([
  ["--script job.sh", 2, /job.sh: runs srun; `muster sbatch`/],
  ["--script index.sh", 2, /reads \$SLURM_ARRAY_TASK_ID, which nothing sets.*`muster sbatch`/],
  ["--script index.sh --matrix SLURM_ARRAY_TASK_ID=1..2", 0, /^$/],
  ["--script portable.sh", 0, /warning: it runs srun; `muster sbatch`/],
  ["--ntasks-per-node=4", 2, /--ntasks-per-node is Slurm's; `muster sbatch`/],
  ["--runtime slurm", 2, /needs --interactive; `muster sbatch`/],
])("%s points to sbatch if it needs Slurm", async ([flags, code, message]) => {
  expect(await dryRun(flags)).toMatchObject({ code, stderr: expect.stringMatching(message) });
});

test.concurrent("a list for -N makes a sweep over the size, whose jobs take turns", async () => {
  const study = await dryRun("-N 1,2,4 --tasks-per-pod 3 --matrix MESH=a,b", "solver");
  expect([study.stderr, study.spec.actions[0].concurrency]).toEqual(["", 1]);
  const input = JSON.stringify({
    apiVersion: "frisbee.dev/v1alpha1",
    kind: "Scenario",
    metadata: { name: "study" },
    spec: study.spec,
  });
  const { items } = JSON.parse((await muster(["render", "-o", "json", "-"], { input })).stdout);
  expect(items.map(({ spec }) => [spec.containers[0].environment, spec.size, spec.tasks])).toEqual(
    ["a", "b"].flatMap((MESH) => [1, 2, 4].map((pods) => [{ MESH, PODS: `${pods}` }, pods, pods * 3])),
  );

  const fixed = await dryRun("--nodes 2..4 --tasks 4 --concurrency 3", "solver");
  expect(fixed.spec.actions[0]).toMatchObject({
    concurrency: 3,
    matrix: [{ name: "PODS", values: [2, 3, 4], field: "size" }],
    minicluster: { tasks: 4 },
  });
  expect(fixed.stderr).toContain("4 tasks do not divide evenly among 3 pods");
  expect((await dryRun("-N 2 --tasks-per-pod 3", "solver")).spec).toMatchObject({ size: 2, tasks: 6 });
});

test.concurrent("--signal takes Slurm's forms, and --pre a file", async () => {
  const { spec } = await dryRun("--signal 10@90 --pre setup.sh", "solver");
  expect(spec.termination).toEqual({ signal: "SIGUSR1", graceSeconds: 90 });
  expect(spec.containers[0].commands.pre).toMatch(/^module load solver\n/);
});

test.concurrent.for([
  ["-N 1,2,2", "has 2 twice"],
  ["-N 1,,2", "a list such as 1,2,4"],
  ["-N 2-4", "a list such as 1,2,4"],
  ["-N 0,1", "from 1 to 10000"],
  ["-N 1,2,4,8 --tasks 2", "--tasks 2 is the total at every size, and cannot be spread over 4 or 8 pods"],
  ["-N 1,2 --tasks 1 --runtime flux", "cannot be spread over 2 pods"],
  ["-N 1,2 --tasks 4 --tasks-per-pod 2", "cannot be used with"],
  ["-N 1,2 --matrix PODS=1", "sets the variable PODS"],
  ["-N 1,2 --into box", "cannot be used with --into"],
  ["--signal KILL", "It must be one of TERM, INT"],
  ["--matrix I=3..1", "3..1 must count upwards"],
  ["--matrix I=1..99999999999", "at most"],
])("%s is refused with its cause", async ([flags, cause]) => {
  expect(await dryRun(flags, "solver")).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test.concurrent("a manifest says whether the ENTRYPOINT runs, and whether anyone chose the runtime", async () => {
  const fieldsOf = async (flags) => {
    const { spec } = await dryRun(flags, "solver");
    return [spec.containers[0].useEntrypoint, spec.pod?.annotations];
  };
  expect(await fieldsOf("-N 2")).toEqual([true, { "muster/default-runtime": "true" }]);
  expect(await fieldsOf("-N 2 --runtime plain --no-entrypoint")).toEqual([false, undefined]);
});
