import type { WatcherMessage, WatchRequest } from "../../protocol/control.ts";
import { killTrees } from "../system/process-table.ts";
import type { Connection } from "../system/stream.ts";
import type { Runner } from "./runner.ts";
import { numbersIn } from "./task-numbers.ts";

/** The agent's side of the tasks that the user's own launcher starts, each under `../helpers/watcher.ts`. They are guests. */

const killed = 137;

async function serve(
  runner: Runner,
  { environment }: WatchRequest,
  watcher: Connection<WatcherMessage>,
): Promise<void> {
  const { attempt, member } = runner;
  const started = await watcher.receive();
  if (started?.type !== "started") return;
  const { task, tasks } = numbersIn(environment, runner.rules);
  const { pid, watcher: holder } = started;
  const process = runner.track({
    id: runner.newId(),
    kind: "guest",
    pid,
    holder,
    relays: [],
    guest: { task },
  });
  runner.tell({ type: "watched", task, tasks });
  let ended = await watcher.receive();
  for (; ended?.type === "aborting"; ended = await watcher.receive())
    runner.tell({ type: "watched", task, abortCode: ended.code });
  if (ended?.type !== "ended") {
    // The launcher has killed the watcher, and meant the task.
    killTrees([pid]);
    return void runner.end(process, killed, { isOwn: false });
  }
  const isOwn = !ended.wasStopped && runner.processes.has(process.id) && !member.wasStopped(process.id);
  const isOutOfMemory = runner.end(process, ended.code, { peakBytes: ended.peakBytes, isOwn });
  if (!isOwn || ended.code === 0 || runner.attempt !== attempt) return;
  const ending = { code: ended.code, cause: isOutOfMemory ? "memory" : "own", at: ended.at } as const;
  runner.tell({ type: "watched", task, ending });
}

export function serveWatchedTasks(runner: Runner): void {
  runner.pod.control.serve<WatchRequest, WatcherMessage>("watch", (request, watcher) =>
    serve(runner, request, watcher),
  );
}
