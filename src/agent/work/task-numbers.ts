import type { TaskNumbers, Variables } from "../../protocol/link.ts";
import type { ProcessRules } from "../runtime.ts";

/** Which task a launcher has started with these variables. */
export function numbersIn(environment: Variables, { taskVariables }: ProcessRules): TaskNumbers {
  const [task = 0, tasks = 1, localTask = 0] = (taskVariables ?? []).map((name) =>
    Number(environment[name] ?? 0),
  );
  return { task, tasks, localTask };
}

/** The variables that tell a task which it is. */
export function numberVariables({ task, tasks, localTask }: TaskNumbers): Variables {
  return { MUSTER_TASK: String(task), MUSTER_TASKS: String(tasks), MUSTER_LOCAL_TASK: String(localTask) };
}
