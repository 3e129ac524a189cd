import { symlinkSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { describeTasks } from "../../src/minicluster/cli/tasks/table.ts";
import { localCluster, startPod } from "../support/local-pod.ts";
import { startScript } from "../support/local-slurm.ts";
import { hasOwnMounts } from "../support/local-steps.ts";
import { folderWith } from "../support/local-transfer.ts";
import { differencesIn, isHostEmulated, lineTo } from "../support/surveys.ts";

const slow = { timeout: 120_000 };
const bash = (script) => ({ args: ["bash", "-c", script] });
const have = (states) => (survey) => survey.tasks.map(({ state }) => state).join(" ") === states;

async function startPair(script, spec, options) {
  const start = await localCluster(bash(script), spec, options);
  const [lead, worker] = [start(0), start(1)];
  return { lead, worker, line: lineTo(lead) };
}

describe("a survey", slow, () => {
  it("points to the stopped, the deadlocked and the slow task among 16", async () => {
    const script = `exec 5<> <(:)
case $MUSTER_TASK in
  3) kill -STOP $$ ;;
  7) flock lock flock lock true ;;
  12) pause=0.5 ;;
esac
while :; do echo "étape $((++step))"; read -t \${pause-0.05} -u 5; done`;
    const { line } = await startPair(script, { tasks: 16 });
    const survey = await line.until((each) => Object.keys(differencesIn(each)).join() === "3,7,12");
    expect(differencesIn(survey)).toEqual({
      3: "stopped",
      7: expect.stringMatching(/^sleeping in flock on \/.*\/lock$/),
      12: "printing far fewer lines than most",
    });
    expect(survey.tasks[12]).toMatchObject({
      task: 12,
      pod: "c-1",
      lastLine: `étape ${survey.tasks[12].lines}`,
    });
    expect(await line.locate(12)).toEqual([{ pod: "c-1", rank: 1 }]);
    expect(await line.locate(16)).toEqual([]);
  });

  it("counts the memory that forked workers share once", async () => {
    const script = `perl -e '$x = "x"; $x x= 2**26; fork; fork; print "forked\\n"; close STDOUT; sleep 999'`;
    const line = lineTo(startPod(bash(script), { spec: { size: 1, tasks: 1 } }));
    const { tasks } = await line.until((survey) => survey.tasks[0]?.lines === 4);
    expect(tasks[0].memoryBytes / 2 ** 26).toBeCloseTo(1, 0);
  });

  it("takes a task for its whole tree, and shows one that has ended", async () => {
    const script = `[ $MUSTER_TASK = 1 ] && { printf '1%%\\r\\e[1mdone\\a\\n\\n'; exit; }
perl -e '$x = "x"; $x x= 2**26; 1 while 1' | cat; echo never`;
    const line = lineTo(startPod(bash(script), { spec: { size: 1, tasks: 2 } }));
    const { tasks } = await line.until(
      (survey) =>
        have("running ended")(survey) &&
        survey.tasks[0].memoryBytes > 2 ** 26 &&
        survey.tasks[0].cpu > 0 &&
        survey.tasks[0].cpu < 1.2,
    );
    expect(tasks).toMatchObject([
      { program: "perl", lines: 0 },
      { exitCode: 0, lines: 2, lastLine: "done " },
    ]);
    expect(tasks[0].memoryBytes).toBeLessThan(1.25 * 2 ** 26);
  });

  it("finds the one of 1,000 tasks that differs, and its table fits a screen", async () => {
    const { line } = await startPair("[ $MUSTER_TASK = 777 ] && kill -STOP $$; exec sleep 1000", {
      tasks: 1000,
    });
    const isSettled = ({ tasks }) => tasks.filter(({ waitsIn }) => waitsIn === "nanosleep").length === 999;
    const survey = await line.until((each) => isSettled(each) && each.tasks[777]?.state === "stopped");
    expect(describeTasks("c", survey, { lines: 24, columns: 120 })).toEqual([
      "c: 1000 tasks in 2 pods: 999 sleeping, 1 stopped",
      expect.stringMatching(/^ +TASK +POD +PROGRAM +STATE +CPU +MEMORY/),
      expect.stringMatching(/^\* 777 +c-1 +bash +stopped/),
      expect.stringMatching(/^ +0-776,778-999 +2 pods +sleep +sleeping in nanosleep .*medians/),
      "* task 777: stopped",
      "--all gives each task a row.",
    ]);
  });

  it("says what the lead waits for, and names a pod that does not answer", async () => {
    const pre = "[ $JOB_COMPLETION_INDEX = 1 ] || until [ -e go ]; do sleep 0.05; done";
    const start = await localCluster({ ...bash("sleep 1000"), commands: { pre } });
    const lead = start(0);
    const line = lineTo(lead);
    expect(await line.until(({ activity }) => activity === "the pre hook is running")).toMatchObject({
      tasks: [],
    });
    writeFileSync(lead.path("go"), "");
    await line.until(({ activity }) => activity === "1 of 2 pods have joined");
    const worker = start(1);
    await line.until(have("sleeping sleeping"));
    worker.child.kill("SIGSTOP");
    const survey = await line.until(have("sleeping unknown"));
    expect(survey).toMatchObject({ silentPods: ["c-1"], tasks: [{}, { task: 1, pod: "c-1" }] });
  });

  it.skipIf(!hasOwnMounts)("shows a job script beside its running steps, or else its last one", async () => {
    const script = `#SBATCH -N2
srun true
srun bash -c '((SLURM_PROCID == 0)) && exit; until [ -e $SEEN/go ]; do sleep 0.1; done; exit 3'
sleep 1000`;
    const { lead, seen } = await startScript(script);
    const line = lineTo(lead);
    const rows = ({ tasks }) =>
      tasks.map(({ job, task, pod, exitCode }) => [job, task, pod, exitCode].join()).join(" ");
    await line.until((survey) => rows(survey) === ",,c-0, 1,0,c-0,0 1,1,c-1,");
    writeFileSync(`${seen}/go`, "");
    await line.until((survey) => rows(survey) === ",,c-0, 1,0,c-0,0 1,1,c-1,3");
    if (!isHostEmulated) await line.until(({ tasks }) => tasks[0].program === "sleep");
    expect(await line.locate(1)).toEqual([{ job: "1", pod: "c-1", rank: 1 }]);
  });
});

describe("before the work is stopped", slow, () => {
  const script = `trap 'echo saved; exit' TERM; [ $MUSTER_TASK = 2 ] && kill -STOP $$; sleep 1000 & wait`;

  async function stopBy(spec) {
    // This machine's debuggers would give stacks to as many of the tasks as they had time for.
    const PATH = folderWith({});
    for (const name of ["bash", "sleep"]) symlinkSync(`/bin/${name}`, `${PATH}/${name}`);
    const { lead, line } = await startPair(script, { tasks: 4, ...spec }, { canSkip: true, env: { PATH } });
    await line.until(have("sleeping sleeping stopped sleeping"));
    lead.skip(601_000);
    return lead.done;
  }

  it("a stall's message names the task that differs, and the log has every task's state", async () => {
    const { report, log } = await stopBy({ stallTimeoutSeconds: 600 });
    expect(report).toMatchObject({
      reason: "NoOutput",
      message: "the work printed nothing for 600 s; task 2 in pod c-1 is stopped",
    });
    expect(log).toMatch(
      /task 2 in pod c-1: stopped \(bash, process \d+\)\n.*3 tasks \(0-1,3\) in 2 pods: sleeping in nanosleep.*(saved\n.*){4}/s,
    );
  });

  it("by its time limit, the log has them too, and the tasks still save their state", async () => {
    const { report, log } = await stopBy({ timeLimitSeconds: 600 });
    expect(report).toMatchObject({ reason: "DeadlineExceeded", message: "the work was still running" });
    expect(log).toMatch(/just before they were stopped:\n.*task 2 in pod c-1: stopped.*(saved\n.*){4}/s);
  });

  it("a quiet log keeps to the work's own lines", async () => {
    const { report, log } = await stopBy({ stallTimeoutSeconds: 600, logging: { quiet: true } });
    expect([report.message, log]).toEqual([expect.stringContaining("task 2"), "saved\n".repeat(4)]);
  });
});
