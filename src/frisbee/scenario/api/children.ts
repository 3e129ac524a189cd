import type { Child } from "../../../controller/children.ts";
import { annotationsOf, provenanceOf } from "../../../controller/provenance.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import type { Neighbour } from "../../../manifests/checker.ts";
import { kueuesOwn } from "../../../minicluster/api/kueue.ts";
import { miniClusters } from "../../../minicluster/api/minicluster.ts";
import { shortName } from "../../../schema/fields.ts";
import { childMetadata } from "../../children.ts";
import { jobName, labels } from "../../names.ts";
import { templatesAmong, unlessMissing } from "../../template/api/check.ts";
import { contextOf } from "../../template/api/render.ts";
import type { RenderContext } from "../../template/api/template.ts";
import { withFiles } from "./files.ts";
import { bodyAt, pointCount, variablesAt } from "./matrix.ts";
import type { Action, ScenarioSpec } from "./spec.ts";
import { scenarios } from "./status.ts";
import type { ChildInputs, StepType } from "./step-types.ts";
import { stepTypeOf } from "./step-types.ts";

/** The annotation that holds a child's attempt number, which tells a retry from the child that it replaces. */
const attemptAnnotation = "muster/attempt";

export function attemptOf({ metadata }: KubeObject): number {
  return Number(metadata.annotations?.[attemptAnnotation]);
}

export function childName(scenario: KubeObject, action: Action, index: number): string {
  const base = stepTypeOf(action)?.isPrefixed ? `${scenario.metadata.name}-${action.name}` : action.name;
  return action.matrix?.length ? jobName(base, index) : base;
}

export function scenarioContext(scenario: KubeObject): RenderContext {
  return contextOf(scenario, shortName(scenario.metadata.name));
}

interface Attempt extends Pick<ChildInputs, "templates" | "env" | "testData"> {
  index: number;
  body: unknown;
  number: number;
  isSystem?: boolean;
}

/** Builds one child of an action. It throws a `TemplateError` if its Template cannot be rendered. */
export function childOf(scenario: KubeObject, action: Action, attempt: Attempt): Child {
  const type = stepTypeOf(action)!;
  const context = scenarioContext(scenario);
  const metadata = childMetadata(scenarios, scenario, childName(scenario, action, attempt.index), {
    [labels.scenario]: context.scenario,
    [labels.action]: action.name,
    [labels.component]: attempt.isSystem ? "SYS" : "SUT",
  });
  const { submitter, command, directory, stdin } = provenanceOf(scenario);
  metadata.annotations = {
    ...metadata.annotations,
    ...annotationsOf(
      type.resource === miniClusters ? { submitter, command, directory, stdin } : { submitter },
    ),
    [attemptAnnotation]: String(attempt.number),
  };
  if (type.resource === miniClusters)
    metadata.labels = { ...kueuesOwn(scenario.metadata.labels), ...metadata.labels };
  const object = { metadata, spec: type.specOf(attempt.body, { ...attempt, metadata, context }) };
  return { kind: type.resource, object };
}

/** Gives the first child of every point, without the outputs and macros that only a run can supply. */
export function renderScenario(
  scenario: Neighbour,
  { others }: { others: Neighbour[] },
): Child[] | undefined {
  const spec = scenario.spec as ScenarioSpec;
  const { actions, testData } = spec;
  const templates = templatesAmong(others);
  const childrenOf = (action: Action, type: StepType | undefined): Child[] =>
    Array.from({ length: type ? pointCount(action) : 0 }, (_, index) => {
      const body = withFiles(bodyAt(action, index, type!.body), spec, action, { index, number: 1 });
      return childOf(scenario, action, {
        index,
        body,
        number: 1,
        templates,
        testData,
        env: variablesAt(action, index),
      });
    });
  return unlessMissing(() => actions.flatMap((action) => childrenOf(action, stepTypeOf(action))));
}
