import type { Variables } from "../../protocol/link.ts";
import { fileNames } from "../../protocol/settings.ts";
import type { Container } from "../container.ts";
import { readText, replaceFile } from "../system/files.ts";
import { orNothing } from "../system/host.ts";
import { findProgram, userId } from "../system/processes.ts";
import type { HookShell } from "./shell.ts";

/** What the main container and the sidecars alike give their hooks, under the Flux Operator's names. */

export function pathVariables({ settings }: Container): Variables {
  const { shared } = settings.paths;
  const userName = new RegExp(`^([^:\\n]+):[^:\\n]*:${userId}:`, "m").exec(
    readText("/etc/passwd") ?? "",
  )?.[1];
  return {
    viewbase: shared,
    viewroot: `${shared}/view`,
    viewbin: `${shared}/view/bin`,
    configroot: `${shared}/config`,
    software: `${shared}/software`,
    fluxpath: `${shared}/view/bin/flux`,
    fluxuid: String(userId),
    fluxuser: userName ?? String(userId),
  };
}

/** `init` may have given the user a home, or put Flux on the PATH. */
export function setVariablesAfterInit({ settings }: Container, shell: HookShell): void {
  if ((shell.state.environment.HOME || "/") === "/")
    shell.export({ HOME: settings.paths.home, USER: "flux-operator" });
  shell.set({ fluxpath: findProgram("flux", shell.state) ?? "" });
}

/** Expands and saves a container's `commands.script`. It resolves with the command that runs it, or nothing if it fails. */
export async function saveScript(
  container: Container,
  position: number,
  shell: HookShell,
): Promise<string | undefined> {
  const path = container.settings.paths.script;
  const script = await shell.expand(container.readFile(fileNames.script(position)) ?? "");
  if (script === undefined) return undefined;
  return orNothing(() => {
    replaceFile(path, `${script}\n`, 0o755);
    return `/bin/bash ${path}`;
  });
}
