import type { WatcherMessage, WatchRequest } from "../../protocol/control.ts";
import type { Variables } from "../../protocol/link.ts";
import { askAgent } from "../control-socket.ts";
import { host } from "../system/host.ts";
import { now, sleep } from "../system/loop.ts";
import {
  Child,
  type Command,
  exec,
  exitWith,
  onSignal,
  ownPid,
  ownState,
  reapChildren,
  StartError,
  sendSignal,
} from "../system/processes.ts";
import { PmiRelay } from "./pmi-relay.ts";

/**
 * The watcher stands between the user's own launcher and each of its tasks, to tell the agent how the task has ended. The
 * launcher hears of that end only afterwards, so the first task to fail is known from those that it then stops. Unlike
 * the wrapper, it leaves the task's output, input and signals to the launcher. `../work/watched-tasks.ts` is the agent's side.
 */

/** With these a launcher stops a task. It passes the others on for the user. */
const stopSignals = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT"];
const otherSignals = ["SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "SIGURG", "SIGABRT", "SIGCONT"];
/** The number of Linux's limit on the size of a core file. */
const coreSize = 4;

/** Ends this process as the task has ended, so that the launcher reports the same. It leaves no core file of its own. */
function endLike({ code = 1, wasSignalled }: Child, { state }: Command): never {
  if (!wasSignalled) return host.exit(code);
  const limits = state.limits.with(coreSize, [0, 0]);
  const args = ["/bin/sh", "-c", `kill -${code - 128} $$; exit ${code}`];
  return exec({ args, state: { ...state, limits, environment: {}, folder: "/" } });
}

export async function watchTask(socketPath: string, command: Command): Promise<never> {
  // A launcher may run as another user, who cannot reach the agent.
  if (!host.access(socketPath, 2)) exec(command);
  const request: WatchRequest = { type: "watch", environment: command.state.environment };
  const agent = await askAgent<never, WatcherMessage>(socketPath, request);
  let task: Child | undefined;
  let wasStopped = false;
  for (const name of [...stopSignals, ...otherSignals])
    onSignal(name, () => {
      // A task that has ended already was not stopped, although the news of its end may come second.
      reapChildren();
      if (task && !task.isRunning) return;
      wasStopped ||= stopSignals.includes(name);
      if (task) sendSignal(-task.pid, name);
    });
  const descriptor = Number(command.state.environment.PMI_FD);
  const pmi = descriptor
    ? new PmiRelay(descriptor, (code) => agent?.send({ type: "aborting", code }))
    : undefined;
  try {
    task = new Child({ ...command, descriptors: pmi && { [descriptor]: pmi.taskEnd } });
  } catch (problem) {
    if (!(problem instanceof StartError)) throw problem;
    exitWith(problem.code, problem.message);
  }
  agent?.send({ type: "started", pid: task.pid, watcher: ownPid });
  if (pmi) host.close(pmi.taskEnd);
  const code = await task.ended;
  const at = now();
  // A process that the task has left behind may keep the connection open.
  if (pmi) await Promise.race([pmi.done, sleep(100)]);
  agent?.send({ type: "ended", code, at, peakBytes: task.peakBytes, wasStopped });
  await agent?.receive();
  const { MPI_LOCALNRANKS, PMI_SIZE } = command.state.environment;
  if (code !== 0 && !task.wasSignalled && Number(MPI_LOCALNRANKS) < Number(PMI_SIZE))
    await pmi?.awaitCleanup();
  return endLike(task, command);
}

/** The library that is preloaded into an MPI launcher is the first in LD_PRELOAD. */
function withoutLibrary({ LD_PRELOAD = "", ...environment }: Variables): Variables {
  const others = LD_PRELOAD.replace(/^[^:]*\/port-guard\.so(:|$)/, "");
  const kept = Object.entries(environment).filter(([name]) => !name.startsWith("PORT_GUARD_"));
  return { ...Object.fromEntries(kept), ...(others && { LD_PRELOAD: others }) };
}

/** `agent/host/task-watch.c` makes an MPI launcher run this as `watch PROGRAM NAME [ARGUMENT...]`, in place of a task. */
export function watch([program, ...args]: string[], socketPath: string): Promise<never> {
  const state = ownState();
  const environment = withoutLibrary(state.environment);
  return watchTask(socketPath, { program, args, state: { ...state, environment } });
}
