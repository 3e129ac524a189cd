import { helperPath, portGuardName } from "../../../agent/helpers/install.ts";
import type { Pod } from "../../../agent/pod.ts";
import type { Introduction, Variables } from "../../../protocol/link.ts";

/**
 * The control ports of launchers have no authentication, and no setting limits who may connect. This closes them to pods
 * outside the job, with the library that `agent/host/port-guard.c` becomes.
 */

const peersName = "peers";

/** The files that each pod needs for an attempt with these members. */
export function guardFiles(members: Introduction[]): Record<string, string> {
  const addresses = members.flatMap(({ address, addresses: others }) => [address, ...others]);
  return { [peersName]: `\n${[...new Set(addresses)].join("\n")}\n` };
}

/** The variables to add to an environment. `programs` are the file names of the executables that listen. */
export function guardVariables(
  { container, stateFolder, state }: Pod,
  programs: string[],
  { LD_PRELOAD: preloaded }: Variables = state.environment,
): Variables {
  const library = helperPath(container, portGuardName);
  return {
    LD_PRELOAD: preloaded?.startsWith(library) ? preloaded : [library, preloaded].filter(Boolean).join(":"),
    PORT_GUARD_PROGRAMS: `/${programs.join("/")}/`,
    PORT_GUARD_PEERS: `${stateFolder}/${peersName}`,
  };
}

/** The variables with which the same library has a launcher's tasks watched. Each task has its number in `taskVariable`. */
export function watchVariables({ container }: Pod, taskVariable: string): Variables {
  return { PORT_GUARD_WATCHER: helperPath(container, "watch"), PORT_GUARD_TASK: taskVariable };
}
