import type { SshAnswer, SshRequest, StepAnswer, StepRequest } from "../../protocol/control.ts";
import { askAgent } from "../control-socket.ts";
import { readText, writeAll } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { ownState, parseVariables } from "../system/processes.ts";
import { bridge } from "./bridge.ts";
import type { Helper } from "./run.ts";
import { wrapTask } from "./wrapper.ts";

/**
 * The helpers are small programs that run beside the agent, often one for each task. They are a script of their own, so
 * that each starts fast and needs little memory.
 */

/** An MPI launcher runs this in place of `ssh`, as `ssh [OPTION...] HOST WORD...`, to start its daemon in another pod. */
async function ssh(args: string[], socketPath: string): Promise<never> {
  const [hostName = "", ...words] = args.slice(args.findIndex((word) => !word.startsWith("-")));
  const request: SshRequest = { type: "ssh", host: hostName, words, state: ownState() };
  const agent = await askAgent<SshAnswer>(socketPath, request);
  for (let answer; (answer = await agent?.receive()); ) {
    if (answer.type === "ended") return host.exit(answer.code);
    const { stream, bytes } = answer;
    orNothing(() => writeAll(stream, bytes));
  }
  return host.exit(255);
}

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
  ssh,
  step,
  bridge,
  "shell-changes": printShellChanges,
  describe: ([descriptor]) => writeAll(Number(descriptor), JSON.stringify(ownState())),
  resolve: ([name = ""]) => writeAll(1, host.resolve(name).join("\n")),
};
