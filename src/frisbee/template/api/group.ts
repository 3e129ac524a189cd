import type { Child } from "../../../controller/children.ts";
import type { Setup } from "../../../controller/reconciler.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import { allow } from "../../../kube/rbac.ts";
import type { Resource } from "../../../kube/resources.ts";
import type { Neighbour } from "../../../manifests/checker.ts";
import { jobMetadata } from "../../children.ts";
import type { GroupStatus, StoredGroup } from "../../group/api.ts";
import { withSkipped } from "../../outcome.ts";
import { scenarios } from "../../scenario/api/status.ts";
import { frisbeeServices } from "../../service/api/service.ts";
import type { TemplateUse } from "../../templated.ts";
import { instancesOf } from "../../templated.ts";
import type { Findings } from "./check.ts";
import { checkUse, sortProblems, templatesAmong, unlessMissing } from "./check.ts";
import { expandMacros, requireUsable, templatesFor } from "./read.ts";
import type { Rendering } from "./render.ts";
import { contextOf } from "./render.ts";
import { templates } from "./template.ts";

/** How Clusters and Cascades use their Template. */

/** The rendering of one job of a Cluster or a Cascade, from what its status keeps. */
export function renderingOfJob(group: StoredGroup, { templateRef }: TemplateUse, index: number): Rendering {
  const { templates = {}, inputs = [] } = group.status ?? {};
  return { templates, name: templateRef, inputs: inputs[index % inputs.length], context: contextOf(group) };
}

/** Reads and checks what a Cluster or a Cascade makes its jobs from. */
export async function prepareGroup(
  { client, now }: Setup,
  group: KubeObject,
  use: TemplateUse & { part: "service" | "chaos" },
): Promise<{ status: GroupStatus; findings: Findings }> {
  const templates = await templatesFor(client, group, use.templateRef);
  const inputs = await expandMacros(client, group, use.inputs);
  const findings = checkUse({ ...use, inputs, path: ["spec"] }, { templates, context: contextOf(group) });
  requireUsable(group, templates, findings.problems);
  return { status: withSkipped<GroupStatus>({ templates, inputs }, findings.skipped, now()), findings };
}

/** The jobs of a Cluster or a Cascade for `muster render`, unless the input lacks its Template. */
export function renderGroup(
  group: Neighbour,
  others: Neighbour[],
  { resource, jobs }: { resource: Resource; jobs: Resource },
  specOfJob: (group: StoredGroup, index: number) => object,
): Child[] | undefined {
  const spec = group.spec as TemplateUse;
  const prepared = { ...group, status: { templates: templatesAmong(others), inputs: spec.inputs } };
  return unlessMissing(() =>
    Array.from({ length: instancesOf(spec) }, (_, index) => ({
      kind: jobs,
      object: { metadata: jobMetadata(resource, group, index), spec: specOfJob(prepared, index) },
    })),
  );
}

/** The rights that `prepareGroup` needs. */
export const templateRights = [
  allow(templates, ["get"]),
  allow(scenarios, ["get"]),
  allow(frisbeeServices, ["list"]),
];

/** Checks a Cluster's or a Cascade's use of a Template that is in the same input. */
export function inspectGroup(
  part: "service" | "chaos",
  group: Neighbour,
  others: Neighbour[],
): ReturnType<typeof sortProblems> {
  const use = { ...(group.spec as TemplateUse), part, path: ["spec"] };
  return sortProblems(
    checkUse(use, { templates: templatesAmong(others), context: contextOf(group) }).problems,
  );
}
