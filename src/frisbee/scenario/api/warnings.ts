import type { KubeObject } from "../../../kube/objects.ts";
import { warningsFor } from "../../../minicluster/api/warnings.ts";
import type { Problem } from "../../../schema/rules.ts";
import { compileCall } from "../../call/api/compile.ts";
import { callWarnings } from "../../call/api/warnings.ts";
import { childName } from "./children.ts";
import { unknownAction } from "./graph.ts";
import type { Action, ScenarioSpec } from "./spec.ts";
import { bodyField } from "./spec.ts";

/**
 * Warns of the unknown actions that an assertion names. An assertion about a misspelt action is simply false or true,
 * and so could pass.
 */
function unknownInAssertion({ assert }: Action, actions: Action[]): Problem[] {
  const calls = assert?.state?.match(/\.Is\w+(\s+"[^"]*")+/g) ?? [];
  return calls
    .flatMap((call) => call.split('"').filter((_, index) => index % 2 === 1))
    .filter((name) => !actions.some((action) => action.name === name))
    .map((name) => ({ path: ["assert", "state"], message: unknownAction(name, actions) }));
}

/**
 * Warns of the Services that a Call names and no action creates. A Call may name a Service from outside the Scenario,
 * but more often the name is misspelt.
 */
function unknownTargets({ call }: Action, actions: Action[]): Problem[] {
  const servers = actions.filter(({ service, cluster }) => service ?? cluster).map(({ name }) => name);
  return (call?.services ?? []).flatMap((entry, index) => {
    const name = entry.replace(/^\.cluster\.(.*)\.\w+$/, "$1");
    if (servers.length === 0 || [name, name.replace(/-\d+$/, "")].some((each) => servers.includes(each)))
      return [];
    return [
      { path: ["call", "services", index], message: `no action creates ${name}, so the Call waits for it` },
    ];
  });
}

/** Finds the settings that are valid, but will not do what their author probably expects. */
export function scenarioWarnings(scenario: KubeObject & { spec: ScenarioSpec }): Problem[] {
  return scenario.spec.actions.flatMap((action, position) => {
    const { minicluster, call, assert, concurrency, matrix, tolerate, cluster } = action;
    const inBody = [
      ...(minicluster ? warningsFor(minicluster, childName(scenario, action, 0)) : []),
      ...(call ? callWarnings(compileCall(call).compiled) : []),
    ].map(({ path, message }) => ({ path: [bodyField(action.action), ...path.slice(1)], message }));
    return [
      ...inBody,
      ...unknownInAssertion(action, scenario.spec.actions),
      ...unknownTargets(action, scenario.spec.actions),
      ...(tolerate && cluster && !cluster.tolerate
        ? [
            {
              path: ["tolerate"],
              message:
                "is for the Cluster as a whole; to let some of its Services fail, set cluster.tolerate",
            },
          ]
        : []),
      ...(assert?.state && assert.metrics
        ? [{ path: ["assert", "metrics"], message: "has no effect beside state" }]
        : []),
      ...(concurrency && !matrix ? [{ path: ["concurrency"], message: "has no effect without matrix" }] : []),
    ].map(({ path, message }) => ({ path: ["spec", "actions", position, ...path], message }));
  });
}
