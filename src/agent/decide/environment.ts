import type { ProcessState } from "../../protocol/control.ts";
import type { Exports, Stage, Variables } from "../../protocol/link.ts";

/**
 * A task has its own pod's variables and working directory, except where the lead set one at a later stage than this
 * pod did. So what `brokerPre` exports reaches every task, unless `workerPre` sets the same name.
 */

/** These describe a pod, so they never pass from one to another. */
const alwaysOwn = [
  "HOSTNAME",
  "JOB_COMPLETION_INDEX",
  "MUSTER_POD",
  "MUSTER_POD_NAME",
  "MUSTER_POD_IP",
  "MUSTER_POD_IPS",
  "MUSTER_NODE_NAME",
];

/** The exports after a stage, given those before it. */
export function exportsAfter(stage: Stage, { environment, folder }: ProcessState, before?: Exports): Exports {
  const staged = (value: string, earlier?: [Stage, string]): [Stage, string] =>
    earlier?.[1] === value ? earlier : [stage, value];
  const variables = Object.entries(environment).map(
    ([name, value]) => [name, staged(value, before?.variables[name])] as const,
  );
  return { variables: Object.fromEntries(variables), folder: staged(folder, before?.folder) };
}

/** A variable whose value here differs from the lead's: its name, the lead's value if it has one, and the value here. */
export type Difference = [name: string, leads: string | undefined, own: string];

export interface PodEnvironment {
  variables: Variables;
  folder: string;
  differences: Difference[];
}

export function mergeExports(own: Exports, lead: Exports): PodEnvironment {
  const variables = new Map(Object.entries(own.variables).map(([name, [, value]]) => [name, value]));
  for (const [name, [stage, value]] of Object.entries(lead.variables))
    if (stage > (own.variables[name]?.[0] ?? 0) && !alwaysOwn.includes(name)) variables.set(name, value);
  const differences = [...variables].map(
    ([name, value]): Difference => [name, lead.variables[name]?.[1], value],
  );
  return {
    variables: Object.fromEntries(variables),
    folder: (lead.folder[0] > own.folder[0] ? lead : own).folder[1],
    differences: differences.filter(([name, leads, value]) => leads !== value || alwaysOwn.includes(name)),
  };
}

/** Whether a variable is replaced whatever its value. */
export function isAlwaysOwn(name: string): boolean {
  return alwaysOwn.includes(name);
}

/**
 * Gives an environment that has come from the lead, as a launcher passes it on, this pod's own values. A value that was
 * changed after the hooks, as by a launcher script, is left alone.
 */
export function localize(environment: Variables, differences: Difference[]): Variables {
  const own = differences.filter(([name, leads]) => environment[name] === leads || isAlwaysOwn(name));
  return { ...environment, ...Object.fromEntries(own.map(([name, , value]) => [name, value])) };
}
