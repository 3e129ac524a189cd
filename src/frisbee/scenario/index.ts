import * as z from "zod";
import type { Kind } from "../../kind.ts";
import { allow, manageVerbs } from "../../kube/rbac.ts";
import { claims, configMaps, events, pods } from "../../kube/resources.ts";
import { defineChecker } from "../../manifests/checker.ts";
import type { CustomResource } from "../../schema/custom-resource.ts";
import { columns } from "../../schema/custom-resource.ts";
import { virtualObjects } from "../call/api/virtual-object.ts";
import { chaosMeshCrd, faultRights } from "../chaos/api/policy.ts";
import { frisbeeController, isFrisbeeMistyped } from "../names.ts";
import { sortProblems, templatesAmong } from "../template/api/check.ts";
import { templates } from "../template/api/template.ts";
import { parameterUse } from "../templated.ts";
import { checkTemplateOf, scenarioProblems } from "./api/check.ts";
import { renderScenario } from "./api/children.ts";
import { matrixUse } from "./api/matrix.ts";
import { scenarioPolicies } from "./api/policy.ts";
import { scenarioSpec } from "./api/spec.ts";
import { scenarioReasons, scenarioStatus, scenarios } from "./api/status.ts";
import { stepTypeOf, stepTypes } from "./api/step-types.ts";
import { storedSteps } from "./api/steps.ts";
import { scenarioWarnings } from "./api/warnings.ts";
import { scenarioCommands } from "./cli/commands.ts";

const childResources = Object.values(stepTypes).map(({ resource }) => resource);

const scenarioApi: CustomResource = {
  resource: scenarios,
  schema: z
    .object({ spec: scenarioSpec, status: scenarioStatus.optional() })
    .meta({ description: "A graph of steps: a pipeline, a sweep or an experiment." }),
  columns: [columns.phase, columns.age, columns.message],
};

export const scenario: Kind = {
  name: "scenario",
  api: scenarioApi,
  childApis: [],
  isOptional: true,
  descendants: (object) => storedSteps(object).flatMap(({ action }) => stepTypeOf(action)?.controllers ?? []),
  checker: defineChecker({
    resource: scenarios,
    spec: scenarioSpec,
    inspect: (object) => {
      const errors = scenarioProblems(object);
      return { errors, warnings: errors.length > 0 ? [] : scenarioWarnings(object) };
    },
    inspectAmong: (object, others) => {
      const templates = templatesAmong(others);
      return sortProblems(
        object.spec.actions.flatMap(
          (action, position) => checkTemplateOf(object, action, position, templates).problems,
        ),
      );
    },
    untypedUse: (path, object) => matrixUse(path, object) ?? parameterUse(path),
    isMistypedApiVersion: isFrisbeeMistyped,
  }),
  rights: [
    allow(scenarios, ["list", "watch", "patch", "delete"]),
    ...[scenarios, virtualObjects].map((resource) => allow(resource, ["patch"], "/status")),
    ...childResources.map((resource) => allow(resource, [...manageVerbs, "delete"])),
    allow(virtualObjects, ["get", "create"]),
    ...[templates, claims].map((resource) => allow(resource, ["get"])),
    allow(pods, ["list"]),
    // This is for a temporary workspace whose results have waited for `keepSeconds`.
    allow(configMaps, ["get", "delete"]),
    allow(events, ["create"]),
    // The admission policies demand these rights of whoever creates a Call or a fault, this controller included.
    allow(pods, ["create"], "/exec"),
    ...faultRights,
  ],
  readsCrds: [chaosMeshCrd],
  admission: scenarioPolicies,
  upstream: frisbeeController,
  reference: {
    note: "Only `suspend`, `script` and `ttlSecondsAfterFinished` can be changed. The [guide](../scenario.md) has examples and limits.",
    reasons: { "`status.reason`": scenarioReasons },
  },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("./cli/view.ts")).scenarioView,
  loadReporter: async () => (await import("./cli/report.ts")).scenarioReporter,
  commands: scenarioCommands,
  loadRenderer: () => Promise.resolve(renderScenario),
};
