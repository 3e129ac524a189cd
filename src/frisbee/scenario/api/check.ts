import type { KubeObject } from "../../../kube/objects.ts";
import { durationMs } from "../../../schema/duration.ts";
import type { Reader } from "../../../schema/expression.ts";
import { readerInto } from "../../../schema/expression.ts";
import type { Problem } from "../../../schema/rules.ts";
import { jobName } from "../../names.ts";
import type { Findings } from "../../template/api/check.ts";
import { checkUse, noFindings } from "../../template/api/check.ts";
import type { Templates } from "../../template/api/render.ts";
import type { TemplateUse } from "../../templated.ts";
import { instancesOf } from "../../templated.ts";
import type { Trigger } from "../../triggers/compile.ts";
import { compileTrigger } from "../../triggers/compile.ts";
import { childName, scenarioContext } from "./children.ts";
import { graphProblems } from "./graph.ts";
import { bodyAt, describePoint, fieldsOf, pathOfField, pointCount } from "./matrix.ts";
import type { Action, ScenarioSpec } from "./spec.ts";
import { bodyField, maximumChildren, maximumPoints } from "./spec.ts";
import type { StepType } from "./step-types.ts";
import { stepTypeOf } from "./step-types.ts";

/** All the checks that a Scenario passes before anything starts. `validate` and the controller make the same ones. */

type Checked = KubeObject & { spec: ScenarioSpec };

/** The points that can differ in their bodies or in the lengths of their names. */
function pointsToCheck(action: Action): number[] {
  const count = pointCount(action);
  return action.matrix?.some((variable) => fieldsOf(variable).length > 0)
    ? [...Array(count).keys()]
    : [count - 1];
}

function matrixProblems(action: Action): Problem[] {
  const { matrix = [] } = action;
  const problems: Problem[] = [];
  const count = pointCount(action);
  if (count > maximumPoints)
    problems.push({ path: ["matrix"], message: `has ${count} points, and the limit is ${maximumPoints}` });
  for (const [position, variable] of matrix.entries()) {
    const { name, linked = [] } = variable;
    const add = (message: string, ...path: Problem["path"]): number =>
      problems.push({ path: ["matrix", position, ...path], message });
    if (matrix.findIndex((each) => each.name === name) < position) add(`${name} is given twice`, "name");
    for (const [place, { values, field = "" }] of [variable, ...linked].entries()) {
      const within = place > 0 ? ["linked", place - 1] : [];
      const odd = values.findIndex((value) => typeof value === "object");
      if (odd >= 0) add("must be text, a number, or true or false", ...within, "values", odd);
      if (values.length !== variable.values.length)
        add(`must have ${variable.values.length} values, one for each of ${name}`, ...within, "values");
      if (pathOfField(field)[0] === "templateRef")
        add("cannot be templateRef; give the Template a parameter instead", ...within, "field");
    }
  }
  return problems;
}

/** The problems of the first child that has any, with paths from the action. */
function childProblems(scenario: KubeObject, action: Action, type: StepType): Problem[] {
  const problems: Problem[] = [];
  for (const index of pointsToCheck(action)) {
    const name = childName(scenario, action, index);
    const body = readerInto(problems, [])(["matrix"], index, () => bodyAt(action, index, type.body));
    for (const { path, message } of body ? type.problemsOf({ metadata: { name }, spec: body }) : []) {
      if (path[0] === "spec") problems.push({ path: [bodyField(action.action), ...path.slice(1)], message });
      else problems.push({ path: ["name"], message: `its child would be named ${name}, but ${message}` });
    }
    const point = action.matrix?.length ? `at ${describePoint(action, index)}, ` : "";
    if (problems.length > 0) return problems.map(({ path, message }) => ({ path, message: point + message }));
  }
  return [];
}

function actionProblems(scenario: KubeObject, action: Action): Problem[] {
  const type = stepTypeOf(action);
  const unusable = [
    ...(type?.hasEnvironment ? [] : (["matrix", "use"] as const)),
    ...(type ? [] : (["concurrency", "retries", "timeout", "tolerate"] as const)),
  ].filter((field) => action[field] !== undefined);
  const problems = [
    ...unusable.map((field) => ({ path: [field], message: `cannot be used with a ${action.action} action` })),
    ...matrixProblems(action),
  ];
  if (action.timeout && !durationMs(action.timeout))
    problems.push({ path: ["timeout"], message: "must be more than 0s, and under 292 years" });
  return problems.length > 0 || !type ? problems : childProblems(scenario, action, type);
}

function nameClashes(scenario: Checked): Problem[] {
  const owners = new Map<string, string>();
  return scenario.spec.actions.flatMap((action, position) => {
    const own = Array.from(
      { length: pointCount(action) },
      (_, index) => `${action.action} ${childName(scenario, action, index)}`,
    );
    const jobs = Array.from(
      { length: action.cluster ? instancesOf(action.cluster) : 0 },
      (_, index) => `Service ${jobName(action.name, index)}`,
    );
    const clash = [...own, ...jobs].find((child) => owners.has(child));
    const message = `the action ${owners.get(clash ?? "")} also creates the ${clash}`;
    for (const child of [...own, ...jobs]) owners.set(child, action.name);
    return clash ? [{ path: ["spec", "actions", position, "name"], message }] : [];
  });
}

export function assertionOf(actions: Action[], position: number, read: Reader): Trigger | undefined {
  const { assert, name } = actions[position]!;
  return compileTrigger(
    assert,
    { path: ["actions", position, "assert"], name, all: actions.map((each) => each.assert) },
    read,
  );
}

export function childCount(actions: Action[]): number {
  return actions.reduce((sum, action) => sum + pointCount(action), 0);
}

/** Finds what is wrong with a Scenario, apart from its Templates. */
export function scenarioProblems(scenario: Checked): Problem[] {
  const { actions } = scenario.spec;
  const count = childCount(actions);
  if (count > maximumChildren && actions.every((action) => pointCount(action) <= maximumPoints))
    return [
      {
        path: ["spec", "actions"],
        message: `have ${count} children in all, and the limit is ${maximumChildren}`,
      },
    ];
  const problems = graphProblems(actions);
  for (const [position, action] of actions.entries()) {
    assertionOf(actions, position, readerInto(problems));
    for (const { path, message } of actionProblems(scenario, action))
      problems.push({ path: ["spec", "actions", position, ...path], message });
  }
  return problems.length > 0 ? problems : nameClashes(scenario);
}

/** Renders the Template of one action with all of its inputs. */
export function checkTemplateOf(
  scenario: KubeObject,
  action: Action,
  position: number,
  templates: Templates,
): Findings {
  const findings = noFindings();
  const type = stepTypeOf(action);
  const path = ["spec", "actions", position, bodyField(action.action)];
  for (const index of pointsToCheck(action)) {
    if (!type?.part || findings.problems.length > 0) break;
    const use = bodyAt(action, index, type.body) as TemplateUse;
    checkUse({ ...use, part: type.part, path }, { templates, context: scenarioContext(scenario) }, findings);
  }
  return findings;
}
