import type { TaskAnswer, TaskRequest, WrapperMessage } from "../../protocol/control.ts";
import { askAgent } from "../control-socket.ts";
import { writeAll } from "../system/files.ts";
import { host } from "../system/host.ts";
import { Child, exitWith, onSignal, ownPid, ownState, StartError, sendSignal } from "../system/processes.ts";

/** A launcher passes these on to its tasks for the user. */
const forwardedSignals = [
  "SIGHUP",
  "SIGINT",
  "SIGQUIT",
  "SIGUSR1",
  "SIGUSR2",
  "SIGALRM",
  "SIGXCPU",
  "SIGURG",
];

/**
 * What a launcher runs in place of a task. It starts the task with all that the launcher has given it, such as its CPUs
 * and its socket for PMI. The task has a session of its own, so a launcher that kills its children at once cannot take
 * away the task's time to save its state. `../work/launched-tasks.ts` is the agent's side.
 */
export async function wrapTask(
  socketPath: string,
  fields: Pick<TaskRequest, "attempt" | "args">,
  state = ownState(),
): Promise<never> {
  const request: TaskRequest = {
    type: "task",
    ...fields,
    environment: state.environment,
    folder: state.folder,
  };
  const agent = await askAgent<TaskAnswer, WrapperMessage>(socketPath, request);
  if (!agent) exitWith(1, "the pod's agent does not answer");
  const answer = await agent.receive();
  // The attempt is being stopped.
  if (!answer) return host.exit(1);
  const { args, environment, folder, input, output, error, stopSignal } = answer;
  let task: Child | undefined;
  for (const name of forwardedSignals) onSignal(name, () => task?.isRunning && sendSignal(-task.pid, name));
  // The launcher's signal to stop becomes a request, so that the task gets one signal, however many ask for it.
  for (const signal of ["SIGTERM", stopSignal]) onSignal(signal, () => agent.send({ type: "signalled" }));

  const descriptors = [
    input === undefined ? undefined : host.open(input, "r"),
    host.open(output, "w"),
    host.open(error, "w"),
  ];
  let failureCode = 0;
  try {
    task = new Child({ args, state: { ...state, environment, folder }, descriptors });
  } catch (problem) {
    if (!(problem instanceof StartError)) throw problem;
    writeAll(descriptors[2]!, `muster: ${problem.message}\n`);
    failureCode = problem.code;
  }
  for (const descriptor of descriptors) if (descriptor !== undefined) host.close(descriptor);
  agent.send({ type: "started", pid: task?.pid ?? -1, wrapper: ownPid });
  const code = (await task?.ended) ?? failureCode;
  agent.send({ type: "ended", code, peakBytes: task?.peakBytes });
  await agent.receive();
  return host.exit(code);
}
