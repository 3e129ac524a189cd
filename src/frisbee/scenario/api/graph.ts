import { nearestName } from "../../../manifests/suggest.ts";
import type { Problem } from "../../../schema/rules.ts";
import type { Action } from "./spec.ts";
import { bodyField } from "./spec.ts";
import { stepTypeOf } from "./step-types.ts";

/** The edges between a Scenario's actions, and the rules for them. */

export type Relation = "running" | "ready" | "success" | "finished";

/** One action that another waits for. `path` leads from the waiting action to where this is written. */
export interface Need {
  name: string;
  relation: Relation;
  path: Problem["path"];
}

export function needsOf({ depends = {}, use = [] }: Action): Need[] {
  const relations = ["running", "ready", "success", "finished"] as const;
  return [
    ...relations.flatMap((relation) =>
      (depends[relation] ?? []).map((name, position) => ({
        name,
        relation,
        path: ["depends", relation, position],
      })),
    ),
    ...use.map((name, position): Need => ({ name, relation: "success", path: ["use", position] })),
  ];
}

/** Whether an action runs even after the Scenario has failed. */
export function isCleanUp({ depends }: Action): boolean {
  return !!depends?.finished?.length;
}

/** The actions that wait for this one, directly or through others. Each comes later in the list. */
export function descendantsOf(actions: Action[], name: string): Action[] {
  const names = new Set([name]);
  return actions.filter(
    (action) => needsOf(action).some((need) => names.has(need.name)) && names.add(action.name),
  );
}

/** A chain of dependencies that leads from one action to another, if there is one. */
function chain(actions: Action[], from: string, to: string, seen = new Set<string>()): string[] | undefined {
  if (from === to) return [to];
  if (seen.has(from)) return undefined;
  seen.add(from);
  const action = actions.find(({ name }) => name === from);
  for (const { name } of action ? needsOf(action) : []) {
    const rest = chain(actions, name, to, seen);
    if (rest) return [from, ...rest];
  }
  return undefined;
}

export function unknownAction(name: string, actions: Action[]): string {
  const nearest = nearestName(
    name,
    actions.map((each) => each.name),
  );
  return `no action is named ${name}${nearest ? `; did you mean ${nearest}?` : ""}`;
}

function needProblem(actions: Action[], index: number, { name, relation, path }: Need): string | undefined {
  const position = actions.findIndex((each) => each.name === name);
  const [own, other] = [actions[index]!, actions[position]];
  if (!other) return unknownAction(name, actions);
  if (position >= index) {
    const cycle = chain(actions, name, own.name);
    return cycle
      ? `makes a cycle: ${[own.name, ...cycle].join(" waits for ")}`
      : `${name} must come before ${own.name} in the list`;
  }
  if (path[0] === "use" && !other.minicluster && !other.call)
    return `${name} has no outputs; only a MiniCluster and a Call do`;
  const needsItUp = relation === "running" || relation === "ready";
  const needsItsEnd = needsOf(own).some(
    (need) => need.name === name && ["success", "finished"].includes(need.relation),
  );
  return needsItUp && needsItsEnd && !other.chaos && !other.cascade
    ? `${name} cannot both run and have ended`
    : undefined;
}

function deletionProblem(actions: Action[], index: number, position: number): string | undefined {
  const own = actions[index]!.delete?.jobs ?? [];
  const name = own[position] ?? "";
  const target = actions.find((each) => each.name === name);
  if (!target) return unknownAction(name, actions);
  if (target.delete) return `${name} is a Delete action, which cannot be deleted`;
  const earlier = [
    ...actions.slice(0, index).flatMap((each) => each.delete?.jobs ?? []),
    ...own.slice(0, position),
  ];
  return earlier.includes(name) ? `${name} is deleted twice` : undefined;
}

function placementProblem(actions: Action[], name: string): string | undefined {
  const other = actions.find((each) => each.name === name);
  if (!other) return unknownAction(name, actions);
  return (other.service ?? other.cluster ?? other.minicluster) ? undefined : `${name} has no pods of its own`;
}

/** Finds the names that are unknown, repeated or out of order, and the actions that nothing would ever end. */
export function graphProblems(actions: Action[]): Problem[] {
  const ended = new Set(
    actions.flatMap(({ depends, use, delete: deletion }) =>
      [depends?.success, depends?.finished, use, deletion?.jobs].flatMap((names) => names ?? []),
    ),
  );
  return actions.flatMap((action, index) => {
    const { name } = action;
    const type = stepTypeOf(action);
    const isOpenEnded = type && !ended.has(name) && !type.endsByItself?.(action[bodyField(action.action)]);
    const found: [Problem["path"], string | false | undefined][] = [
      [["name"], actions.findIndex((each) => each.name === name) < index && `two actions are named ${name}`],
      [
        ["name"],
        isOpenEnded &&
          `nothing waits for or deletes the action ${name}; name it in a depends.success or a delete.jobs`,
      ],
    ];
    for (const need of needsOf(action)) found.push([need.path, needProblem(actions, index, need)]);
    for (const position of action.delete?.jobs.keys() ?? [])
      found.push([["delete", "jobs", position], deletionProblem(actions, index, position)]);
    for (const [position, other] of action.cluster?.placement?.conflictsWith?.entries() ?? [])
      found.push([["cluster", "placement", "conflictsWith", position], placementProblem(actions, other)]);
    return found.flatMap(([path, message]) =>
      message ? [{ path: ["spec", "actions", index, ...path], message }] : [],
    );
  });
}
