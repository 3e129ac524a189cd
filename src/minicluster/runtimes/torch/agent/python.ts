import { wrapTask } from "../../../../agent/helpers/wrapper.ts";
import { commandLineOf } from "../../../../agent/system/process-table.ts";
import { exec, exitWith, ownState, parentPid } from "../../../../agent/system/processes.ts";

/**
 * Every torchrun runs this helper in place of Python, wherever it was started. It checks that all of them have formed one
 * group, and runs torchrun's own Python.
 */
export async function python(args: string[], socketPath: string): Promise<never> {
  const state = ownState();
  const { MUSTER_PYTHON_EXEC: usersPython, ...environment } = state.environment;
  delete environment.PYTHON_EXEC;
  // Other programs read PYTHON_EXEC too.
  if (!environment.TORCHELASTIC_RUN_ID)
    exec({ args: [usersPython || "python", ...args], state: { ...state, environment } });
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
  const command = {
    args: [usersPython || commandLineOf(parentPid)[0]!, ...args],
    state: { ...state, environment },
  };
  return tasks ? exec(command) : wrapTask(socketPath, { args: command.args }, command.state);
}
