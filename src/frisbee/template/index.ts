import type { Kind } from "../../kind.ts";
import { defineChecker } from "../../manifests/checker.ts";
import { frisbeeController, isFrisbeeMistyped } from "../names.ts";
import { parameterUse } from "../templated.ts";
import { templateProblems } from "./api/check.ts";
import { templateApi, templateSpec, templates } from "./api/template.ts";

export const template: Kind = {
  name: "template",
  api: templateApi,
  childApis: [],
  isSupporting: true,
  isOptional: true,
  referenceKeys: /^(templateRef|telemetry)$/,
  checker: defineChecker({
    resource: templates,
    spec: templateSpec,
    inspect: (object) => ({ errors: templateProblems(object) }),
    untypedUse: parameterUse,
    isMistypedApiVersion: isFrisbeeMistyped,
  }),
  rights: [],
  admission: [],
  upstream: frisbeeController,
  reference: { note: "The [guide](../experiments.md#templates) says how it is rendered.", reasons: {} },
  loadController: undefined,
  loadView: undefined,
  loadReporter: undefined,
  loadRenderer: () => Promise.resolve(() => []),
};
