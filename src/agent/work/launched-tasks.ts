import type { TaskAnswer, TaskRequest, WrapperMessage } from "../../protocol/control.ts";
import { signalNumber } from "../../protocol/signals.ts";
import { removeTree } from "../system/files.ts";
import { host } from "../system/host.ts";
import { sleep, until } from "../system/loop.ts";
import { onExit, ownPid } from "../system/processes.ts";
import { type Connection, Stream } from "../system/stream.ts";
import { pmiOf } from "./blocked.ts";
import type { Runner } from "./runner.ts";
import { numbersIn, numberVariables } from "./task-numbers.ts";
import type { Tracked } from "./tracked.ts";

/**
 * The agent's side of the tasks that a launcher starts. The launcher runs the wrapper in `../helpers/wrapper.ts`, which
 * asks here how to run its task. The task writes straight to the agent, so its output never passes through the launcher.
 */

type WrapperConnection = Connection<WrapperMessage, TaskAnswer>;

/** A task that has called MPI_Abort gets a moment to exit by itself, so that it can be told from the others. */
const orphanMs = 1000;

/**
 * A wrapper whose task has not succeeded is held until the pod is swept. Its launcher would otherwise kill the other
 * tasks at once, and take away their time to save their state.
 */
async function follow(runner: Runner, task: Tracked, connection: WrapperConnection): Promise<void> {
  // If the launcher kills the wrapper, the task becomes the agent's child.
  const cancel = onExit(task.pid, (code, _, peakBytes) => runner.end(task, code, { peakBytes }));
  for (let message; (message = await connection.receive()); ) {
    if (message.type === "signalled") runner.handle({ type: "orphaned", id: task.id });
    if (message.type !== "ended") continue;
    cancel();
    runner.end(task, message.code, { peakBytes: message.peakBytes });
    if (message.code === 0 && !runner.member.wasStopped(task.id)) return;
  }
  await sleep(orphanMs);
  runner.handle({ type: "orphaned", id: task.id });
}

async function serve(runner: Runner, request: TaskRequest, connection: WrapperConnection): Promise<void> {
  const { pod, member } = runner;
  // A launcher may reach this pod before the lead's own order does.
  const hasBegun = (): boolean => member.attempt > 0 && member.attempt >= (request.attempt ?? 0);
  await until(hasBegun, 60_000);
  const { attempt } = runner;
  if (!attempt || !member.acceptsTasks || attempt.setup.attempt !== (request.attempt ?? member.attempt))
    return;
  const { setup, output } = attempt;
  const numbers = numbersIn(request.environment, runner.rules);
  const folder = setup.keepsLaunchersFolder || request.args ? request.folder : undefined;
  const state = runner.stateFor(
    request.environment,
    { ...setup.forTasks, ...numberVariables(numbers) },
    folder,
  );
  if (!state) return void (await until(() => runner.attempt !== attempt || !member.acceptsTasks));

  const id = runner.newId();
  const paths = [1, 2].map((stream) => `${pod.stateFolder}/pipe-${id}-${stream}`) as [string, string];
  for (const path of paths) host.mkfifo(path, 0o600);
  const pipes = paths.map((path) => new Stream(host.open(path, "rn")));
  const input = runner.feeder.open({ kind: "task", numbers });
  // With a FIFO, a task that opens /dev/stdin after the last write would wait for ever.
  const inputPath = input === undefined ? "/dev/null" : `/proc/${ownPid}/fd/${input}`;
  runner.meter.beforeStart("task");
  connection.send({
    type: "run",
    args: request.args ?? setup.args,
    environment: state.environment,
    folder: state.folder,
    input: setup.keepsLaunchersInput ? undefined : inputPath,
    output: paths[0],
    error: paths[1],
    stopSignal: signalNumber(pod.settings.stopSignal),
  });
  const started = await connection.receive();
  for (const path of paths) removeTree(path);
  if (input !== undefined) host.close(input);
  if (started?.type !== "started") {
    for (const pipe of pipes) pipe.close();
    return;
  }
  const process = { id, kind: "task", numbers } as const;
  const details = {
    pid: started.pid,
    holder: started.wrapper,
    pmi: pmiOf(request.environment),
    release: () => connection.close(),
  };
  await follow(
    runner,
    runner.track({ ...process, ...details, relays: output.relay(process, pipes) }),
    connection,
  );
}

export function serveLaunchedTasks(runner: Runner): void {
  runner.pod.control.serve<TaskRequest, WrapperMessage, TaskAnswer>("task", (request, connection) =>
    serve(runner, request, connection),
  );
}
