import { watchTask } from "../../../../agent/helpers/watcher.ts";
import { wrapTask } from "../../../../agent/helpers/wrapper.ts";
import { commandLineOf } from "../../../../agent/system/process-table.ts";
import { type Command, exec, exitWith, ownState, parentPid } from "../../../../agent/system/processes.ts";

/** Every torchrun runs one of these helpers in place of Python, wherever it was started. */

/** The command with torchrun's own Python. Other programs read PYTHON_EXEC too, and for them this runs Python at once. */
function commandOfTorchrun(args: string[]): Command {
  const { environment: given, ...rest } = ownState();
  const { MUSTER_PYTHON_EXEC: usersPython, ...environment } = given;
  delete environment.PYTHON_EXEC;
  const state = { ...rest, environment };
  if (!environment.TORCHELASTIC_RUN_ID) exec({ args: [usersPython || "python", ...args], state });
  return { args: [usersPython || commandLineOf(parentPid)[0]!, ...args], state };
}

/** For a command with `launcher: true`, whose group is its own affair. */
export function watchedPython(args: string[], socketPath: string): Promise<never> {
  return watchTask(socketPath, commandOfTorchrun(args));
}

/** Checks that all torchruns have formed one group. */
export async function python(args: string[], socketPath: string): Promise<never> {
  const command = commandOfTorchrun(args);
  const { environment } = command.state;
  const {
    MUSTER_TASKS: tasks,
    MUSTER_PODS: pods,
    GROUP_WORLD_SIZE: launchers,
    LOCAL_WORLD_SIZE: processes,
  } = environment;
  if (Number(tasks) > Number(pods)) {
    // Muster did not see the launcher, so each task has started one, and each of those takes itself for a node.
    if (launchers !== tasks || processes !== "1")
      exitWith(
        1,
        "each of a pod's tasks has started a torchrun of its own; run torchrun by name, in the command or in its script",
      );
    Object.assign(environment, {
      LOCAL_RANK: environment.MUSTER_LOCAL_TASK,
      LOCAL_WORLD_SIZE: environment.MUSTER_LOCAL_TASKS,
    });
  } else if (launchers !== pods)
    exitWith(1, `torchrun spans ${launchers} of ${pods} pods; leave out --standalone and --nnodes`);
  return tasks ? exec(command) : wrapTask(socketPath, { args: command.args }, command.state);
}
