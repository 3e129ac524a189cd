import type { KubeObject } from "../../../kube/objects.ts";
import type { Neighbour } from "../../../manifests/checker.ts";
import type { Problem } from "../../../schema/rules.ts";
import { isOneShot, isPodKill } from "../../chaos/api/fault.ts";
import type { TemplateUse } from "../../templated.ts";
import { agentProblems, renderWholeService } from "./agents.ts";
import type { Rendering, TemplateProblem, Templates } from "./render.ts";
import { contextOf, renderChaos, renderService, TemplateError } from "./render.ts";
import type { TemplateSpec } from "./template.ts";
import { templates } from "./template.ts";

/** Checks the uses of Templates before anything starts, by rendering each. */

/** What checking some uses of Templates found. */
export interface Findings {
  problems: TemplateProblem[];
  skipped: string[];
  hasAgents: boolean;
  /** Whether any fault must be handed to Chaos Mesh. */
  needsChaosMesh: boolean;
  /** Whether every fault is over at once, as a kill is. */
  isOneShot: boolean;
}

export function noFindings(): Findings {
  return { problems: [], skipped: [], hasAgents: false, needsChaosMesh: false, isOneShot: true };
}

/** Renders a use with each of its inputs, and adds what that shows to `findings`. `path` leads to the use. */
export function checkUse(
  use: TemplateUse & { part: "service" | "chaos"; path: Problem["path"] },
  { templates, context }: Pick<Rendering, "templates" | "context">,
  findings = noFindings(),
): Findings {
  for (const [position, inputs] of (use.inputs?.length ? use.inputs : [{}]).entries()) {
    const rendering = { templates, context, name: use.templateRef, inputs };
    try {
      if (use.part === "chaos") {
        const { fault } = renderChaos(rendering);
        findings.needsChaosMesh ||= !isPodKill(fault);
        findings.isOneShot &&= isOneShot(fault);
        continue;
      }
      const { skipped, hasAgents } = renderWholeService(rendering, "", undefined);
      findings.skipped = [...new Set([...findings.skipped, ...skipped])];
      findings.hasAgents ||= hasAgents;
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      const { parameter, isMissing } = error.about;
      const field = parameter === undefined ? ["templateRef"] : ["inputs", position, parameter];
      findings.problems.push({ path: [...use.path, ...field], message: error.message, isMissing });
      break;
    }
  }
  return findings;
}

/** The Templates in the same input. If two have the same name, the one in the object's own file wins. */
export function templatesAmong(others: Neighbour[]): Templates {
  const found = others.filter(({ kind }) => kind === templates.kind).toReversed();
  return Object.fromEntries(found.map(({ metadata, spec }) => [metadata.name, spec]));
}

/**
 * Sorts problems into errors and warnings. A Template that the input lacks is only a warning, since the cluster may
 * have it.
 */
export function sortProblems(problems: TemplateProblem[]): { errors: Problem[]; warnings: Problem[] } {
  return {
    errors: problems.filter(({ isMissing }) => !isMissing),
    warnings: problems
      .filter(({ isMissing }) => isMissing)
      .map(({ path, message }) => ({
        path,
        message: `${message} in this input, so the namespace must have it`,
      })),
  };
}

/** Finds what is wrong with a Template by itself, by rendering it with its defaults. */
export function templateProblems(template: KubeObject & { spec: TemplateSpec }): Problem[] {
  const { service } = template.spec;
  const { name } = template.metadata;
  const rendering = { templates: { [name]: template.spec }, name, context: contextOf(template, "scenario") };
  try {
    (service ? renderService : renderChaos)(rendering);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    // A default may be only a stand-in, which every use replaces.
    if (!error.about.isResultInvalid || !template.spec.inputs)
      return [{ path: ["spec", service ? "service" : "chaos"], message: error.message }];
  }
  return service ? agentProblems(service) : [];
}

/** The result of some rendering, or `undefined` if a Template is missing. */
export function unlessMissing<T>(render: () => T): T | undefined {
  try {
    return render();
  } catch (error) {
    if (error instanceof TemplateError && error.about.isMissing) return undefined;
    throw error;
  }
}
