import type { StepAnswer, StepRequest } from "../../protocol/control.ts";
import { askAgent } from "../control-socket.ts";
import { readText, writeAll } from "../system/files.ts";
import { host } from "../system/host.ts";
import { ownState, parseVariables } from "../system/processes.ts";
import { bridge } from "./bridge.ts";
import type { Helper } from "./run.ts";
import { hostHelpers } from "./ssh.ts";
import { watch } from "./watcher.ts";
import { wrapTask } from "./wrapper.ts";

/**
 * The helpers are small programs that run beside the agent, often one for each task. They are a script of their own, so
 * that each starts fast and needs little memory.
 */

/** `step begin|end PID [NAME]` waits at an edge of that process's step. It prints `failed` if the step must fail. */
async function step([edge, pid, name]: string[], socketPath: string): Promise<void> {
  const request: StepRequest = {
    type: "step",
    edge: edge === "end" ? "end" : "begin",
    pid: Number(pid),
    step: name,
  };
  const answer = await (await askAgent<StepAnswer>(socketPath, request))?.receive();
  if (answer) writeAll(1, answer.type);
}

/** Prints how the variables of a shell differ from those that it was started with. A new one has the value null. */
function printShellChanges([pid]: string[]): void {
  const text = readText(`/proc/${pid}/environ`);
  const [before, after] = [parseVariables(text?.split("\0") ?? []), parseVariables(host.environment)];
  const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  if (text)
    writeAll(1, JSON.stringify(Object.fromEntries(changed.map((name) => [name, before[name] ?? null]))));
}

export const commonHelpers: Record<string, Helper> = {
  task: ([attempt], socketPath) => wrapTask(socketPath, { attempt: Number(attempt) }),
  watch,
  ...hostHelpers,
  step,
  bridge,
  "shell-changes": printShellChanges,
  describe: ([descriptor]) => writeAll(Number(descriptor), JSON.stringify(ownState())),
  resolve: ([name = ""]) => writeAll(1, host.resolve(name).join("\n")),
};
