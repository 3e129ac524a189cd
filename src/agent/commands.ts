import type { StateAnswer, StateRequest } from "../protocol/control.ts";
import type { Container } from "./container.ts";
import { askAgent, connectToAgent } from "./control-socket.ts";
import { exists } from "./system/files.ts";
import { host } from "./system/host.ts";
import { poll } from "./system/loop.ts";
import { exec, exitWith, findBash } from "./system/processes.ts";
import { Stream } from "./system/stream.ts";

/** The commands of the `agent` program that the CLI, or a launcher, runs in a pod beside the pod's own agent. */

/** Connects standard input and output to the agent's socket, until the input ends. */
export async function bridge({ socketPath, settings }: Container): Promise<never> {
  // The image's ENTRYPOINT may take minutes to start the agent, and the kubelet ends one that never does.
  if (settings.usesEntrypoint) await poll(() => exists(socketPath), 50);
  const socket = await connectToAgent(socketPath);
  if (!socket) exitWith(1, "the agent does not answer");
  // Kubernetes drops the output that is still on its way when a command exits, so the caller says when it has read it all.
  void socket.copyTo(Stream.reopen(1, "w"));
  await Stream.reopen(0, "r").copyTo(socket);
  return host.exit(0);
}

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
