import type { Setup } from "../../controller/reconciler.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { withSkipped } from "../jobs/outcome.ts";
import { expandMacros, requireUsable, templatesFor } from "../lookup/templates.ts";
import type { Findings } from "../template/api/check.ts";
import { checkUse } from "../template/api/check.ts";
import { contextOf } from "../template/api/render.ts";
import type { TemplateUse } from "../templated.ts";
import type { GroupStatus } from "./api/group.ts";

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
