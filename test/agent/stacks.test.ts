import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { findZig } from "../../scripts/agent/toolchain.ts";
import { describeStacks, groupByStack } from "../../src/protocol/tasks/stacks.ts";
import { startPod } from "../support/local-pod.ts";
import { folderWith } from "../support/local-transfer.ts";
import { differencesIn, isHostEmulated, lineTo } from "../support/surveys.ts";
import { tool } from "../support/tools.ts";
import { until } from "../support/until.ts";

const slow = { timeout: 180_000 };
const programs = {};
/** Where Yama is strict, a debugger needs a privilege that the tests' user may lack. */
const mayTrace =
  process.getuid() === 0 ||
  spawnSync("grep", ["-q", "[1-3]", "/proc/sys/kernel/yama/ptrace_scope"]).status !== 0;
const letterOf = (pid) => /\) (\w)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))[1];
const withStacks = { stackSeconds: 60 };

beforeAll(async () => {
  programs.zig = await findZig();
  programs.gdb = await tool("gdb");
  programs["py-spy"] = await tool("py-spy");
  programs["eu-stack"] = await tool("eu-stack", "elfutils");
  programs.mpiexec = await tool("mpiexec", "mpich");
}, 600_000);

/** A PATH that has only these of the programs, as an image might. `scripts` are more programs, by name. */
function pathWith(names, scripts = {}) {
  const folder = folderWith({});
  for (const name of names) symlinkSync(programs[name], join(folder, name));
  for (const [name, text] of Object.entries(scripts))
    writeFileSync(join(folder, name), `#!/bin/bash\n${text}`, { mode: 0o755 });
  return folder;
}

function compile(source, ...flags) {
  const folder = folderWith({ "solver.c": source });
  execFileSync(programs.zig, ["cc", "-O0", "-fno-sanitize=undefined", "-o", "solver", "solver.c", ...flags], {
    cwd: folder,
  });
  return join(folder, "solver");
}

/** Four tasks that pause, but for task 1, which is in a deadlock, and task 3, which stops itself. */
const deadlocking = `#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
pthread_mutex_t lock;
void take_lock_twice(void) { for (;;) pthread_mutex_lock(&lock); }
void await_others(void) { for (;;) pause(); }
int main(void) {
  int task = atoi(getenv("MUSTER_TASK"));
  if (task == 1) take_lock_twice();
  if (task == 3) raise(SIGSTOP);
  await_others();
}`;

async function startDeadlock(PATH) {
  const line = lineTo(
    startPod({ args: [compile(deadlocking, "-pthread")] }, { spec: { size: 1, tasks: 4 }, env: { PATH } }),
  );
  const isSettled = ({ tasks }) =>
    tasks
      .map(({ waitsIn, state }) => waitsIn ?? state)
      .join()
      .match(/^\w+,futex,\w+,stopped$/);
  const { tasks } = await line.until(isSettled);
  const isUntouched = () => tasks.map(({ pid }) => letterOf(pid)).join("") === "SSST";
  return { line, isUntouched };
}

describe("stacks", slow, () => {
  it.for(["gdb", "eu-stack"])(
    "by %s show the task in a deadlock, and leave each task as it was",
    async (name, { skip }) => {
      skip(!mayTrace, "this user may not trace processes");
      const { line, isUntouched } = await startDeadlock(pathWith([name]));
      const { tasks, whyNoStack } = await line.survey(withStacks);
      const groups = describeStacks(tasks).map((lines) => lines.join("\n"));
      expect([whyNoStack, ...groups]).toEqual([
        undefined,
        expect.stringMatching(
          /^task 1 in pod c-0: sleeping in futex.*mutex_lock.*\n +take_lock_twice.*\n +main/s,
        ),
        expect.stringMatching(/^task 3 in pod c-0: stopped.*raise.*\n +main/s),
        expect.stringMatching(/^2 tasks \(0,2\) in pod c-0: sleeping in .*\n +await_others.*\n +main/s),
      ]);
      await until(isUntouched, 20);
    },
  );

  it("by py-spy show Python's own functions and lines", async ({ skip }) => {
    skip(!mayTrace, "this user may not trace processes");
    const python = execFileSync("python3", ["-c", "import sys; print(sys.executable, end='')"], {
      encoding: "utf8",
    });
    const script = `import os, threading, time
def load_batch(): threading.Event().wait()
def train(): time.sleep(1000)
threading.Thread(target=train).start()
load_batch() if os.environ["MUSTER_TASK"] == "1" else train()`;
    const options = { spec: { size: 1, tasks: 3 }, env: { PATH: pathWith(["py-spy", "eu-stack"]) } };
    const line = lineTo(startPod({ args: [python, "-c", script] }, options));
    const isSettled = ({ tasks }) =>
      tasks.length === 3 && tasks.every(({ stack }) => stack?.at(-2)?.name.match(/^(train|load_batch)$/));
    const { tasks } = await line.until(isSettled, withStacks);
    expect(describeStacks(tasks).map((lines) => [lines[0].split(":")[0], ...lines.slice(-2)])).toEqual([
      ["task 1 in pod c-0", "    load_batch (<string>:2)", "    <module> (<string>:5)"],
      ["2 tasks (0,2) in pod c-0", "    train (<string>:3)", "    <module> (<string>:5)"],
    ]);
  });

  it.for([
    ["is missing", {}, "the image has no debugger; add eu-stack (of elfutils) or gdb to it"],
    [
      "is refused",
      { gdb: "echo 'ptrace: Operation not permitted.' >&2" },
      "gdb may not trace the tasks; add SYS_PTRACE",
    ],
    [
      "dies as it attaches",
      { gdb: 'while [ "$1" != -p ]; do shift; done; kill -STOP $2 && kill -KILL $$' },
      "gdb was killed",
    ],
  ])("are the kernel's word if the debugger %s", async ([, scripts, why]) => {
    const { line, isUntouched } = await startDeadlock(pathWith([], scripts));
    const { tasks, whyNoStack } = await line.survey(withStacks);
    expect(whyNoStack).toContain(why);
    expect(describeStacks(tasks)[0]).toEqual([
      expect.stringMatching(/^task 1 in pod c-0: sleeping in futex \(solver/),
    ]);
    await until(isUntouched, 20);
  });

  it("cost a running task no signal, and do not change how it ends", async ({ skip }) => {
    skip(isHostEmulated, "an emulated host cannot trace");
    const solver = compile(`#include <signal.h>
#include <unistd.h>
volatile long taken;
void take(int number) { taken++; }
int main(void) {
  signal(SIGUSR1, take);
  for (long sent = 1; access("end", F_OK) != 0; sent++)
    if (raise(SIGUSR1) != 0 || taken != sent) return 3;
}`);
    const pod = startPod({ args: [solver] }, { spec: { size: 1 } });
    const survey = await lineTo(pod).until((each) => !each || each.tasks[0]?.runsIn, { stackSeconds: 0 });
    writeFileSync(pod.path("end"), "");
    expect([(await pod.done).code, survey?.tasks[0].runsIn]).toEqual([0, "solver"]);
  });

  it("or top point to the slow, the stopped and the deadlocked one of 16 MPI tasks, which a script has launched", async ({
    skip,
  }) => {
    skip(isHostEmulated, "an emulated host cannot trace");
    const prefix = dirname(dirname(programs.mpiexec));
    const flags = [`-I${prefix}/include`, `-L${prefix}/lib`, `-Wl,-rpath,${prefix}/lib`, "-lmpi"];
    const solver = compile(readFileSync("test/support/stragglers.c", "utf8"), ...flags);
    const env = {
      PATH: `${pathWith(["eu-stack"])}:${prefix}/bin:/usr/bin:/bin`,
      MPIR_CVAR_CH4_NETMOD: "ofi",
      FI_PROVIDER: "tcp",
    };
    const pod = startPod(
      {
        launcher: true,
        args: ["sh", "-c", `touch slow; mpiexec -launcher fork -n 16 ${solver}; echo never`],
      },
      { spec: { runtime: "mpich", size: 1 }, env },
    );
    const line = lineTo(pod);
    const pointsTo = (task, reason, options) =>
      line.until(
        (survey) => JSON.stringify(differencesIn(survey)) === JSON.stringify({ [task]: reason }),
        options,
      );
    await until(() => pod.has("began"));

    const { tasks } = await pointsTo(5, "computing in solver", { stackSeconds: 0 });
    expect(describeStacks(tasks).flat()).toEqual([
      expect.stringMatching(/^task 5 in pod c-0: computing in solver/),
      "15 tasks (0-4,6-15) in pod c-0: spinning in MPI (solver)",
      expect.stringMatching(/^the script in pod c-0: sleeping/),
    ]);
    rmSync(pod.path("slow"));

    const { pid } = tasks.find(({ task }) => task === 3);
    process.kill(pid, "SIGSTOP");
    await pointsTo(3, "stopped");
    process.kill(pid, "SIGCONT");

    writeFileSync(pod.path("lock"), "");
    await pointsTo(9, "sleeping in futex");
    if (!mayTrace) return;

    writeFileSync(pod.path("receive"), "");
    rmSync(pod.path("lock"));
    await until(() => pod.has("receiving"));
    const [first, others] = groupByStack((await pointsTo(12, "waiting in MPI_Recv", withStacks)).tasks);
    expect([first.length, others[0].stack.slice(0, 2).map(({ name }) => name)]).toEqual([
      1,
      ["MPI_Barrier", "main"],
    ]);
  });
});
