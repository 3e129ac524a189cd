import { givenHostNames } from "../../protocol/host-names.ts";
import type { Variables } from "../../protocol/link.ts";
import { installHelper } from "../helpers/install.ts";
import { hostCommandsFolder, ownNameFile } from "../helpers/ssh.ts";
import type { Pod } from "../pod.ts";
import { writeFile } from "../system/files.ts";
import { defaultPath, findProgram } from "../system/processes.ts";

/**
 * With `network.hostNames`, this installs the commands through which a script uses those names. It returns the
 * variables that put them before the image's own, and that give the pod its name.
 */
export function installHostCommands({ settings, container, state, rank }: Pod): Variables {
  const [name] = givenHostNames(settings)[rank] ?? [];
  if (!name) return {};
  for (const command of ["ssh", "hostname", ...(findProgram("scp", state) ? ["scp"] : [])])
    installHelper(container, command, hostCommandsFolder);
  writeFile(`${container.stateFolder}/${ownNameFile}`, name);
  const folder = `${container.stateFolder}/${hostCommandsFolder}`;
  return { HOSTNAME: name, PATH: `${folder}:${state.environment.PATH ?? defaultPath}`, MUSTER_PATH: folder };
}
