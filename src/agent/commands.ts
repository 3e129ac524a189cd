import type { StateAnswer, StateRequest } from "../protocol/control.ts";
import type { Container } from "./container.ts";
import { askAgent } from "./control-socket.ts";
import { exists } from "./system/files.ts";
import { exec, findBash } from "./system/processes.ts";

/** The commands of the `agent` program that the CLI, or a launcher, runs in a pod beside the pod's own agent. */

/** Runs a command, or else a shell, with what this pod's hooks have exported, in the folder that they have left. `muster shell` uses it. */
export async function enter({ socketPath, state }: Container, args: string[]): Promise<never> {
  const request: StateRequest = { type: "state" };
  const answer = await (await askAgent<StateAnswer>(socketPath, request))?.receive();
  const { environment, folder } = answer?.state ?? state;
  const here = exists(folder) ? folder : state.folder;
  // The terminal of this exec is not the container's.
  const { TERM } = state.environment;
  return exec({
    args: args.length > 0 ? args : [findBash() ?? "/bin/sh"],
    state: {
      ...state,
      environment: { ...state.environment, ...environment, ...(TERM && { TERM }), PWD: here },
      folder: here,
    },
  });
}

/** Runs a container's `args` or `rawScript`, for a launcher that must not see those words. */
export function exact(container: Container, [position, ...more]: string[]): never {
  return exec({ args: [...(container.exactArgs(Number(position)) ?? []), ...more], state: container.state });
}
