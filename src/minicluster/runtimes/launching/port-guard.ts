import { helperPath, portGuardName } from "../../../agent/helpers/install.ts";
import type { Pod } from "../../../agent/pod.ts";
import { textOf } from "../../../protocol/bytes.ts";
import type { Introduction, Variables } from "../../../protocol/link.ts";
import { portFilter } from "./port-filter.ts";

/** Closes a launcher's ports to pods outside the job, with the library that `agent/host/port-guard.c` becomes. */

/** The most pods whose addresses the filter holds. */
const mostGuardedPods = 500;
const filterName = "port-filter";

/** The files that each pod needs for an attempt with these members. */
export function guardFiles(members: Introduction[]): Record<string, string> {
  const addresses = members.flatMap(({ address, addresses: others }) => [address, ...others]);
  return { [filterName]: members.length > mostGuardedPods ? "" : textOf(portFilter(addresses)) };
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
    PORT_GUARD_FILTER: `${stateFolder}/${filterName}`,
  };
}
