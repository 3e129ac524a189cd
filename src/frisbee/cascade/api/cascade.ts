import * as z from "zod";
import type { KubeObject } from "../../../kube/objects.ts";
import { resource } from "../../../kube/resources.ts";
import type { CustomResource } from "../../../schema/custom-resource.ts";
import { columns } from "../../../schema/custom-resource.ts";
import { readerInto } from "../../../schema/expression.ts";
import type { Problem } from "../../../schema/rules.ts";
import { withRules } from "../../../schema/rules.ts";
import type { StoredGroup } from "../../group/api/group.ts";
import { compileGroup, groupEditRules, groupFields, groupStatus } from "../../group/api/group.ts";
import { renderingOfJob } from "../../group/api/templates.ts";
import { apiVersion } from "../../names.ts";
import { renderChaos } from "../../template/api/render.ts";

const fields = z.strictObject(groupFields);

export type CascadeSpec = z.output<typeof fields>;

export const cascadeSpec = withRules(fields, [], groupEditRules("Cascade", groupFields));

export const cascades = resource<StoredGroup>(apiVersion, "Cascade");

const status = groupStatus.extend({
  queuedJobs: z
    .array(z.object({ raw: z.string().optional() }))
    .optional()
    .meta({ title: "ChaosSpec list", description: "Each job's rendered spec. Left out above 128 KiB." }),
});

export const cascadeApi: CustomResource = {
  resource: cascades,
  schema: z
    .object({ spec: cascadeSpec, status: status.optional() })
    .meta({ description: "Injects a series of faults from one Template." }),
  columns: [columns.phase, columns.age, columns.message],
};

/** The spec of one of a Cascade's Chaos objects. */
export function chaosOfJob(cascade: StoredGroup, spec: CascadeSpec, index: number): object {
  return renderChaos(renderingOfJob(cascade, spec, index)).spec;
}

/** Finds what is wrong with a Cascade, apart from its Template. `root` leads to its spec. */
export function cascadeProblems(
  { metadata }: KubeObject,
  spec: CascadeSpec,
  root: Problem["path"] = ["spec"],
): Problem[] {
  const problems: Problem[] = [];
  compileGroup(spec, readerInto(problems, root));
  if (metadata.name.length > 248)
    problems.push({
      path: ["metadata", "name"],
      message: "must fit 248 characters, since its children's names begin with it",
    });
  return problems;
}
