import { installHelper } from "../../../../agent/helpers/install.ts";
import type { HookShell } from "../../../../agent/hooks/shell.ts";
import type { AgentRuntime } from "../../../../agent/main.ts";
import type { Pod } from "../../../../agent/pod.ts";
import { sharingCommands } from "../../../../agent/sharing/sharer.ts";
import { attachSteps } from "../../../../agent/steps/attach.ts";
import type { StepScheduler } from "../../../../agent/steps/scheduler.ts";
import type { StandingRules } from "../../../../agent/steps/standing.ts";
import { defaultPath } from "../../../../agent/system/processes.ts";
import { LauncherSteps } from "../../launching/launcher-steps.ts";
import { hydraKind, openMpiKind } from "../../launching/launcher-variables.ts";
import { launcherProcesses } from "../../launching/mpi-launcher.ts";
import { requireCommand } from "../../launching/shares.ts";
import { Allocation } from "./allocation.ts";
import { absentCommands, moduleCommands } from "./commands/stand-ins.ts";
import { serveControl } from "./control.ts";
import { ScriptLauncher, scriptHelperName } from "./launcher.ts";

/** Slurm's commands come before any that the image has, which would look for a real Slurm. Its own `module` comes before ours. */
function installCommands({ container, stateFolder }: Pod, path = defaultPath): string {
  const folders = {
    bin: [scriptHelperName],
    slurm: ["srun", "scontrol", "nproc", ...Object.keys(absentCommands)],
    "no-modules": moduleCommands,
  };
  for (const [folder, names] of Object.entries(folders))
    for (const name of names) installHelper(container, name, folder, "slurm.js");
  return `${stateFolder}/slurm:${path}:${stateFolder}/no-modules`;
}

function setVariables(pod: Pod, allocation: Allocation, shell: HookShell): void {
  const { environment, folder } = shell.state;
  const PATH = installCommands(pod, environment.PATH);
  const defaults = Object.entries(allocation.defaults).filter(([name]) => environment[name] === undefined);
  shell.export({ ...Object.fromEntries(defaults), ...allocation.variables(folder), PATH, MUSTER_PATH: PATH });
  // A hook may run `scontrol`, which the agent answers from these variables.
  pod.state = shell.state;
}

/** A job of `submit --into` holds CPUs itself, so an `srun` within it would otherwise wait for ever. */
const standingRules: StandingRules = {
  hasPmi: true,
  variablesOf: ({ layout }) => layout.podOfTask.map(() => ({ SLURM_OVERLAP: "1" })),
};

/** Runs a Slurm job script, with no Slurm. */
export const slurm: AgentRuntime = {
  commands: sharingCommands,
  forPod(pod) {
    const allocation = new Allocation(pod);
    let steps: LauncherSteps | undefined;
    let scheduler: StepScheduler | undefined;
    return {
      hookPoints: { afterInit: (shell) => setVariables(pod, allocation, shell) },
      spared: launcherProcesses,
      launcherVariables: [openMpiKind.taskVariables, hydraKind.taskVariables],
      attach(role) {
        steps = LauncherSteps.attach(role);
        scheduler = attachSteps(role, standingRules, allocation.capacity, steps?.shared);
        serveControl(role, allocation);
      },
      async lead(work, role) {
        requireCommand(work, pod);
        await role.coordinator.run(
          new ScriptLauncher(role, allocation, { work, scheduler: scheduler! }, steps),
        );
      },
    };
  },
};
