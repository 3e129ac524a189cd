import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { jobId, startScript } from "../support/local-slurm.ts";
import { evict, hasOwnMounts } from "../support/local-steps.ts";

const outputOf = (lead) => lead.read(`own/slurm-${jobId}.out`);

async function run(script, options) {
  const job = await startScript(script, options);
  return { ...job, ...(await job.lead.done), output: outputOf(job.lead) };
}

const untilOutput = (lead, text) =>
  expect.poll(() => outputOf(lead), { timeout: 20_000, interval: 20 }).toContain(text);

/** A task that takes a moment to save its state when it is told to stop. */
const saver = `perl -e '$|=1; $SIG{TERM} = sub { select undef, undef, undef, 0.3; print "saved $ENV{SLURM_PROCID}\\n"; exit }; print "up $ENV{SLURM_PROCID}\\n"; sleep 1000'`;

describe.skipIf(!hasOwnMounts)("a Slurm job", () => {
  it("has in its log what its output files have", async () => {
    const { log } = await run("#SBATCH -N2 -e errors\necho one; srun echo two; echo three >&2");
    expect(log.split("\n").sort()).toEqual(["", "one", "three", "two", "two"]);
  });

  it("reports its steps, and succeeds with its script although one has failed", async () => {
    const before = Date.now();
    const { code, report } = await run(`#SBATCH -N2
srun true
srun -J 'second, é' -N1 -n1 bash -c 'exit 3'
srun -N1 -n1 bash -c 'touch up; sleep 1000' &
until [ -e up ]; do sleep 0.02; done`);
    expect([code, report.stepCount, report.failedStepCount]).toEqual([0, 3, 1]);
    expect(report.steps.map((step) => ({ ...step, began: undefined, seconds: undefined }))).toEqual([
      { id: 0, name: "true", tasks: 2, pods: 2, exitCode: 0 },
      { id: 1, name: "second, ?", tasks: 1, pods: 1, exitCode: 3 },
      { id: 2, name: "bash", tasks: 1, pods: 1 },
    ]);
    // The second step follows the first, and whole seconds would make that one either empty or too long.
    const [first, second] = report.steps;
    const instants = [before, first.began, first.began + first.seconds * 1000, second.began + 1, Date.now()];
    expect(instants).toEqual(instants.toSorted((a, b) => a - b));
    expect(first.seconds).toBeGreaterThan(0);
  });

  it("keeps an early failure among many steps", async () => {
    const { report } = await run("for i in {0..59}; do srun test $i != 2; done");
    expect([report.stepCount, report.steps.length]).toEqual([60, 25]);
    expect([report.steps[0], report.steps.at(-1)]).toMatchObject([{ id: 2, exitCode: 1 }, { id: 59 }]);
  });

  it.for([
    [
      "names the task if it fails with its step",
      "",
      { task: 1, pod: "c-1", signal: "SIGSEGV", exitCode: 139 },
    ],
    ["names no task if it fails later by itself", "; exit 5", { task: undefined, pod: "c-0", exitCode: 5 }],
  ])("%s", async ([, rest, expected]) => {
    const { report } = await run(`#SBATCH -N2\nsrun bash -c '((SLURM_PROCID)) && kill -SEGV $$; :'${rest}`);
    const { task, pod, signal, exitCode, message } = report;
    expect({ task, pod, signal, exitCode }).toEqual(expected);
    expect(message).toBe(task && "task 1 of step 0 in pod c-1 was killed by SIGSEGV");
  });

  it("gives its tasks their time at the time limit, and keeps what they print", async () => {
    const { lead } = await startScript(`#SBATCH -N2 -t 10\nsrun ${saver}\necho went on`, { canSkip: true });
    await Promise.all([untilOutput(lead, "up 0"), untilOutput(lead, "up 1")]);
    lead.skip(601_000);
    const { report, log } = await lead.done;
    expect(report).toMatchObject({ reason: "DeadlineExceeded", timeLimit: 600 });
    for (const text of [outputOf(lead), log]) {
      expect(text.match(/^(saved.*|went on)$/gm).sort()).toEqual(["saved 0", "saved 1"]);
      expect(text).not.toContain("lost");
      expect(text).toMatch(
        /^slurmstepd: error: \*\*\* JOB \d+ ON c-0 CANCELLED AT \S+ DUE TO TIME LIMIT \*\*\*$/m,
      );
    }
  });

  it("runs again from the start when it loses a pod that a step needs", async () => {
    const { lead, pods, start } = await startScript(`#SBATCH -N2 --open-mode=append
[ "$SLURM_RESTART_COUNT" ] && exec srun hostname
srun ${saver}`);
    await Promise.all([untilOutput(lead, "up 0"), untilOutput(lead, "up 1")]);
    evict(pods[1]);
    await pods[1].done;
    start(1);
    expect((await lead.done).report).toMatchObject({ exitCode: 0, attempts: 2, stepCount: 1 });
    expect(outputOf(lead)).toContain("DUE TO NODE FAILURE (c-1)");
    expect(
      outputOf(lead)
        .match(/^(saved|c-).*/gm)
        .sort(),
    ).toEqual(["c-0", "c-1", "saved 0", "saved 1"]);
  });

  it("does not run again for a pod that goes after its last step", async () => {
    const { lead, pods, seen } = await startScript(`#SBATCH -N2
srun true; echo stepped; until [ -e $SEEN/go ]; do sleep 0.02; done; srun -N1 -n1 echo last`);
    await untilOutput(lead, "stepped");
    evict(pods[1]);
    await pods[1].done;
    writeFileSync(join(seen, "go"), "");
    expect((await lead.done).report).toMatchObject({ exitCode: 0, attempts: 1 });
  });

  it("can be requeued by a task in any node, whatever the script does next", async () => {
    const { report, output } = await run(`#SBATCH -N2
[ "$SLURM_RESTART_COUNT" ] && exec cat state
srun -N1 -n1 -w c-1 bash -c 'echo kept >state; scontrol requeue $SLURM_JOB_ID'`);
    expect([report.exitCode, report.attempts, output]).toEqual([0, 2, "kept\n"]);
  });

  it("is not held up by what a task leaves running, which is killed", async () => {
    const { output } = await run(`pid=$(srun bash -c 'sleep 1000 & echo $!')
while kill -0 $pid 2>/dev/null; do sleep 0.02; done; echo gone`);
    expect(output).toBe("gone\n");
  });

  it("ends with its script, although that has left a loop which starts steps", async () => {
    const { report } =
      await run(`for i in {1..8}; do while :; do srun --overlap bash -c 'touch up; sleep 1000'; done & done
until [ -e up ]; do sleep 0.02; done`);
    expect(report.exitCode).toBe(0);
  });

  it("answers scontrol in a hook, before the script has started", async () => {
    const { lead } = await startScript(":", { main: { commands: { pre: "scontrol show job" } } });
    expect(await lead.done).toMatchObject({ code: 0, log: expect.stringContaining("JobState=RUNNING") });
  });

  it("kills a step whose reader has gone, or whose srun is killed", async () => {
    const { output } = await run(`srun yes | head -n 1
srun bash -c 'touch up; sleep 1000' & until [ -e up ]; do sleep 0.02; done
{ kill -KILL $!; wait; } 2>/dev/null; srun -Q echo room`);
    expect(output).toBe("y\nroom\n");
  });

  it("lets one step read another's flood, and task 0 alone read a large input", async () => {
    const { output } = await run(`#SBATCH -N2
srun -N1 -n1 -w c-1 head -c 30000000 /dev/zero | srun -N1 -n1 -w c-0 wc -c
head -c 3000000 /dev/zero | srun bash -c 'if ((SLURM_PROCID)); then until [ -e $SEEN/read ]; do sleep 0.02; done; else wc -c; touch $SEEN/read; fi'`);
    expect(output).toBe("30000000\n3000000\n");
  });

  it("shares out its GPUs among steps and tasks", async () => {
    const { output } = await run(`#SBATCH --ntasks=4 --nodes=1 --gres=gpu:4
show='echo $SLURM_PROCID: $CUDA_VISIBLE_DEVICES'
bash -c "$show of $SLURM_GPUS_ON_NODE"
srun -n2 --gpus-per-task=2 bash -c "$show" | sort
srun -n1 --exact --gres=gpu:3 bash -c "$show; touch up; sleep 1000" & until [ -e up ]; do sleep 0.02; done
srun -n1 --exact --gpus=1 bash -c "$show"
srun -n1 --exact --gpus=5 true`);
    expect(output.split("\n").slice(0, 6).sort()).toEqual([
      ...["0: 0,1", "0: 0,1,2", "0: 0,1,2,3 of 4", "0: 3", "1: 2,3"],
      `srun: error: Unable to create step for job ${jobId}: Invalid generic resource (gres) specification`,
    ]);
  });

  it("finds a program in the working directory, and passes the job's CPUs for each task on", async () => {
    const { output } = await run(`#SBATCH -c 2
printf '#!/bin/sh\\necho $SLURM_CPUS_PER_TASK $OMP_NUM_THREADS' >solver; chmod +x solver
srun solver; srun -n2 printenv SLURM_CPUS_PER_TASK`);
    expect(output).toBe("2 2\n1\n1\n");
  });

  it("has an nproc that counts the CPUs of the script's node, or of a task", async () => {
    const { output } = await run("#SBATCH -N1 -n6\nnproc; srun -n1 -c3 nproc; OMP_NUM_THREADS=5 nproc");
    expect(output).toBe("6\n3\n5\n");
  });

  it("says once that module does nothing, and names the way for other commands", async () => {
    const { output } = await run(
      "module purge && ml gcc && module load mpi && echo loaded; squeue; echo $?; scontrol hold 1; echo $?",
    );
    expect(output.split("\n")).toEqual([
      expect.stringContaining("the image must supply the software"),
      "loaded",
      ...[expect.stringMatching(/no squeue .* `muster status`/), "1"],
      ...[expect.stringMatching(/no `scontrol hold 1`.* `suspend`/), "1", ""],
    ]);
  });

  it("has the image's own module, even if that is not defined within a job", async () => {
    const profiles = {
      "z00_lmod.sh": '[ "$SLURM_NODELIST" ] && return\nmodule() { export LOADED=$2; }; export -f module',
    };
    const { output } = await run("module load solver; srun printenv LOADED SLURM_NODELIST", { profiles });
    expect(output).toBe("solver\nc-0\n");
  });

  it("refuses by name what srun cannot do", async () => {
    const { output } = await run(`#SBATCH -N2
srun --task-prolog=x true; srun -n1 a : -n1 b; srun -N1 -n1 -w c-1 srun true; srun -o /proc/none/x true; scontrol requeue 1`);
    for (const text of [
      "--task-prolog",
      "heterogeneous",
      "only in the job's first node",
      "/proc/none/x",
      "reaches only itself",
    ])
      expect(output).toContain(text);
  });

  it("fails, and says why, if its input file is missing", async () => {
    const { report } = await run("#SBATCH --input=absent\ncat");
    expect(report).toMatchObject({ exitCode: 1, output: expect.stringMatching(/cannot start: .*absent/) });
  });

  it("warns of a step that spans the nodes in a folder which they do not share", async () => {
    const { output } = await run(
      "#SBATCH -N2\nmkdir in; srun -D in true; cd /usr; srun -N1 -n1 true; srun true",
    );
    expect(output).toMatch(/^srun: Warning: each node has a \/usr of its own.*\n$/);
  });

  it("does not copy its output file to the other pods", async () => {
    const { pods, output } = await run("#SBATCH -N2\necho text | tee other; srun -N1 -n1 -w c-1 ls");
    expect([output, readFileSync(pods[1].path("own/other"), "utf8")]).toEqual([
      "text\njob.sh\nother\n",
      "text\n",
    ]);
  });
});
