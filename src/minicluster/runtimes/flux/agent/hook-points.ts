import type { Container } from "../../../../agent/container.ts";
import type { HookShell } from "../../../../agent/hooks/shell.ts";
import type { Pod } from "../../../../agent/pod.ts";
import type { SidecarHookPoints } from "../../../../agent/runtime.ts";
import { exists, readText, typeAt } from "../../../../agent/system/files.ts";
import { poll } from "../../../../agent/system/loop.ts";
import { writeConnectScripts } from "./prepare.ts";
import { fluxPathsOf, fluxSettingsOf } from "./settings.ts";

/** The variables that Flux adds for the hooks. */

function joinPaths(...lists: (string | undefined)[]): string {
  return lists.filter(Boolean).join(":");
}

/** Puts the view last on the paths, so that the image's own programs and packages win. */
export function useView({ settings, folder }: Container, shell: HookShell): void {
  const { hasView, pythonPath } = fluxSettingsOf(settings);
  const { PATH, PYTHONPATH } = shell.state.environment;
  const bin = `${fluxPathsOf(settings).view}/bin`;
  if (hasView) {
    shell.export({ PATH: joinPaths(PATH, bin) });
    shell.set({ fluxpath: `${bin}/flux` });
  }
  if (pythonPath) shell.export({ PYTHONPATH: joinPaths(PYTHONPATH, pythonPath) });
  // The agent's folder has the sitecustomize.py of `view-packages.ts`.
  else if (hasView) shell.export({ PYTHONPATH: joinPaths(folder, PYTHONPATH) });
}

export function setFluxVariables({ settings, container, rank }: Pod, shell: HookShell): void {
  const flux = fluxSettingsOf(settings);
  const paths = fluxPathsOf(settings);
  // With hostNetwork the pod has the node's host name, by which Flux would not find its rank. Versions before 0.82 read
  // the variable, and later ones the attribute.
  const hostName = `${settings.name}-${rank}`;
  const isRenamed = readText("/proc/sys/kernel/hostname") !== `${hostName}\n`;
  // A user's own variable of this common name is for the tasks.
  if (container.state.environment.STATE_DIR === undefined) shell.export({ STATE_DIR: paths.state });
  else shell.set({ STATE_DIR: paths.state });
  shell.export({
    FLUX_OUTPUT_DIR: flux.logs,
    // Flux loads `tasks.lua` from the agent's folder.
    FLUX_SHELL_RC_PATH: joinPaths(shell.state.environment.FLUX_SHELL_RC_PATH, container.folder),
    ...(flux.hasView && !flux.simple && { FLUX_RC_EXTRA: `${paths.view}/etc/flux/rc1.d` }),
    ...(isRenamed && { FLUX_FAKE_HOSTNAME: hostName }),
  });
  const attributes = {
    "cron.directory": `${paths.system}/cron.d`,
    rundir: paths.run,
    statedir: paths.state,
    "tbon.topo": flux.topology,
    "broker.quorum": String(flux.quorum),
    "log-stderr-level": String(flux.logLevel),
    "log-stderr-mode": "local",
    "local-uri": !flux.disableSocket && `local://${paths.socket}`,
    "tbon.connect_timeout": flux.connectTimeout,
    "tbon.zmqdebug": flux.zeromq && "1",
    hostname: isRenamed && hostName,
  };
  const brokerOptions = Object.entries(attributes).flatMap(([name, value]) =>
    value ? [`-S${name}=${value}`] : [],
  );
  shell.set({
    cfg: paths.brokerConfig,
    curvepath: paths.certificate,
    brokerOptions: brokerOptions.join(" "),
  });
}

export function sidecarHookPoints(container: Container): SidecarHookPoints {
  const { settings } = container;
  return {
    afterInit: (shell) => useView(container, shell),
    // A sidecar starts before the main container, which later replaces these files with its own.
    beforeServicePre: (shell) =>
      exists(`${settings.paths.shared}/flux-view.sh`) ? undefined : writeConnectScripts(container, shell),
    async beforeCommand() {
      if (!fluxSettingsOf(settings).noWaitSocket)
        await poll(() => typeAt(fluxPathsOf(settings).socket) === "socket", 100);
    },
  };
}
