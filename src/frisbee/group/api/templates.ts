import type { Child } from "../../../controller/children.ts";
import type { Resource } from "../../../kube/resources.ts";
import type { Neighbour } from "../../../manifests/checker.ts";
import { jobMetadata } from "../../children.ts";
import { checkUse, sortProblems, templatesAmong, unlessMissing } from "../../template/api/check.ts";
import type { Rendering } from "../../template/api/render.ts";
import { contextOf } from "../../template/api/render.ts";
import type { TemplateUse } from "../../templated.ts";
import { instancesOf } from "../../templated.ts";
import type { StoredGroup } from "./group.ts";

/** How Clusters and Cascades use their Template. */

/** The rendering of one job of a Cluster or a Cascade, from what its status keeps. */
export function renderingOfJob(group: StoredGroup, { templateRef }: TemplateUse, index: number): Rendering {
  const { templates = {}, inputs = [] } = group.status ?? {};
  return { templates, name: templateRef, inputs: inputs[index % inputs.length], context: contextOf(group) };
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
