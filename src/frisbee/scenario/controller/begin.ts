import { claims } from "../../../kube/resources.ts";
import { FieldError, TerminalError } from "../../errors.ts";
import { refuseProblems, withSkipped } from "../../jobs/outcome.ts";
import { checkPolicyApplied } from "../../lookup/admitted.ts";
import { checkFaultsAllowed } from "../../lookup/faults.ts";
import { readTemplates, requireUsable } from "../../lookup/templates.ts";
import { ingressHost } from "../../service/api/decorators.ts";
import type { Findings } from "../../template/api/check.ts";
import type { Templates } from "../../template/api/render.ts";
import { checkTemplateOf, scenarioProblems } from "../api/check.ts";
import { isGuarded, stepsPolicyName } from "../api/policy.ts";
import type { Action } from "../api/spec.ts";
import type { ScenarioStatus, StepRecord } from "../api/status.ts";
import { scenarios } from "../api/status.ts";
import { stepTypeOf } from "../api/step-types.ts";
import { systemActions } from "../api/steps.ts";
import type { ScenarioPass } from "./context.ts";

/** What happens before a Scenario's first action starts, and again when it is resumed. */

async function checkAdmitted(pass: ScenarioPass, findings: Findings[]): Promise<void> {
  const { object, spec, client, caches } = pass;
  const field = (position: number): string => `spec.actions[${position}]`;
  const unserved = spec.actions
    .map(stepTypeOf)
    .find((type) => type && caches.get(type.resource)?.isAbandoned);
  if (unserved)
    throw new TerminalError(
      `this controller cannot watch ${unserved.resource.plural}; install their CRD, and restart it`,
    );
  const guarded = spec.actions.findIndex(isGuarded);
  if (guarded >= 0)
    await checkPolicyApplied(pass, scenarios, object, {
      field: field(guarded),
      policy: stepsPolicyName,
      right: "run it",
    });
  const fault = spec.actions.findIndex(({ chaos, cascade }) => chaos ?? cascade);
  const needsChaosMesh = findings.some((each) => each.needsChaosMesh);
  if (fault >= 0) await checkFaultsAllowed(pass, scenarios, object, { field: field(fault), needsChaosMesh });
  const name = spec.testData?.volume?.claimName;
  if (name && !(await client.get(claims, { namespace: object.metadata.namespace, name }))) {
    const problems = [
      {
        path: ["spec", "testData", "volume", "claimName"],
        message: `there is no claim ${name}`,
        isMissing: true,
      },
    ];
    requireUsable(object, {}, problems);
  }
}

function templateNames(actions: Action[]): string[] {
  return actions.flatMap(
    ({ service, chaos, cluster, cascade }) => (service ?? chaos ?? cluster ?? cascade)?.templateRef ?? [],
  );
}

/** The system Services that are needed and installed, with their Templates, and the names of those that are missing. */
async function findSystemServices(
  { client, object, spec }: ScenarioPass,
  hasAgents: boolean,
): Promise<{ actions: Action[]; templates: Templates; skipped: string[] }> {
  const needed = systemActions
    .filter(({ name }) => (name === "dataviewer" ? spec.testData?.volume : hasAgents))
    .filter(({ name }) => !spec.actions.some((action) => action.name === name));
  const templates = await readTemplates(client, object.metadata.namespace, templateNames(needed));
  const actions = needed.filter(({ service }) => Object.hasOwn(templates, service?.templateRef ?? ""));
  const missing = needed.filter((action) => !actions.includes(action));
  return {
    actions,
    templates,
    skipped: missing.map(({ name }) => `${name}, whose Template is not installed`),
  };
}

/** Checks the whole Scenario, and resolves with the status that keeps what was checked. */
export async function begin(pass: ScenarioPass): Promise<ScenarioStatus> {
  const { client, object, spec, options, now } = pass;
  refuseProblems(scenarioProblems({ ...object, spec }));
  if (spec.actions.some(({ assert }) => assert?.promql) && !options.prometheus)
    throw new FieldError("assert.promql", "no Prometheus is known; the operator needs --prometheus-url");
  const own = await readTemplates(client, object.metadata.namespace, templateNames(spec.actions));
  const findings = spec.actions.map((action, position) => checkTemplateOf(object, action, position, own));
  const system = await findSystemServices(
    pass,
    findings.some(({ hasAgents }) => hasAgents),
  );
  const templates = { ...system.templates, ...own };
  requireUsable(
    object,
    templates,
    findings.flatMap(({ problems }) => problems),
  );
  await checkAdmitted(pass, findings);
  const steps: StepRecord[] = [
    ...system.actions.map(({ name }) => ({ name, phase: "Waiting" as const, system: true })),
    ...spec.actions.map(({ name, chaos, cascade }, position) => ({
      name,
      phase: "Waiting" as const,
      oneShot: ((chaos ?? cascade) && findings[position]?.isOneShot) || undefined,
    })),
  ];
  const endpoints = system.actions.map(
    ({ name }) =>
      [
        `${name}Endpoint`,
        options.ingress && ingressHost({ ...object.metadata, name }, options.ingress.domain),
      ] as const,
  );
  const status: ScenarioStatus = { ...Object.fromEntries(endpoints), templates, steps, scheduledJobs: [] };
  return withSkipped(status, [...findings.flatMap(({ skipped }) => skipped), ...system.skipped], now());
}
