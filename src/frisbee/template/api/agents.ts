import type { Container } from "../../../kube/objects.ts";
import type { Problem } from "../../../schema/rules.ts";
import { withTestData } from "../../service/api/decorators.ts";
import type { ServiceSpec } from "../../service/api/service.ts";
import type { TestData } from "../../templated.ts";
import type { Rendering, TemplateProblem, Templates } from "./render.ts";
import { renderService, TemplateError } from "./render.ts";
import type { RenderContext } from "./template.ts";

/** An agent is a Template of one container, which a Service adds to its pod by naming it in `decorators.telemetry`. */

const agentAnnotation = "sidecar.frisbee.dev/telemetry";
const systemPrefix = "frisbee.system.";

/** Finds what breaks Frisbee's rule for a Template that marks itself as an agent. */
export function agentProblems({ decorators, containers }: ServiceSpec): Problem[] {
  const expected = decorators?.annotations?.[agentAnnotation];
  if (expected === undefined) return [];
  return containers.flatMap(({ name, ports = [] }, index) => {
    const at = (message: string, ...path: Problem["path"]): Problem[] => [
      { path: ["spec", "service", "containers", index, ...path], message },
    ];
    if (name === "main") return at("an agent's container cannot be named main", "name");
    if (name !== expected) return at(`must be ${expected}, as the annotation ${agentAnnotation} is`, "name");
    return ports.flatMap((port, position) =>
      port.name?.startsWith("tel-")
        ? []
        : at("the name of an agent's port must start with tel-", "ports", position),
    );
  });
}

function withAgent(spec: ServiceSpec, rendering: Rendering): ServiceSpec {
  const { containers, volumes = [] } = renderService(rendering);
  const [container] = containers as [Container];
  if (containers.length > 1)
    throw new TemplateError(
      `the agent ${rendering.name} has ${containers.length} containers, and must have one`,
    );
  if (spec.containers.some(({ name }) => name === container.name))
    throw new TemplateError(`the agent ${rendering.name} adds a second container named ${container.name}`);
  const added = volumes.filter(({ name }) => !spec.volumes?.some((volume) => volume.name === name));
  return {
    ...spec,
    shareProcessNamespace: true,
    containers: [...spec.containers, container],
    volumes: added.length > 0 ? [...(spec.volumes ?? []), ...added] : spec.volumes,
  };
}

/** Adds a Service's agents to its spec. One of Frisbee's own agents that is not installed is skipped. */
export function withAgents(
  own: ServiceSpec,
  templates: Templates,
  context: RenderContext,
): { spec: ServiceSpec; skipped: string[]; problems: TemplateProblem[] } {
  const skipped: string[] = [];
  const problems: TemplateProblem[] = [];
  let spec: ServiceSpec = {
    ...own,
    decorators: own.decorators && { ...own.decorators, telemetry: undefined },
  };
  for (const name of new Set(own.decorators?.telemetry)) {
    try {
      spec = withAgent(spec, { templates, name, context });
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      const { isMissing } = error.about;
      if (isMissing && name.startsWith(systemPrefix))
        skipped.push(`the agent ${name}, which is not installed`);
      else problems.push({ path: ["spec", "decorators", "telemetry"], message: error.message, isMissing });
    }
  }
  return { spec, skipped, problems };
}

/** Renders a Service with its test data, and then adds its agents, which do not mount the test data. */
export function renderWholeService(
  rendering: Rendering,
  service: string,
  data: TestData | undefined,
): { spec: ServiceSpec; skipped: string[]; hasAgents: boolean } {
  const own = withTestData(renderService(rendering), data, service);
  const {
    spec,
    skipped,
    problems: [problem],
  } = withAgents(own, rendering.templates, rendering.context);
  if (problem)
    throw new TemplateError(`an agent of ${rendering.name}: ${problem.message}`, {
      isMissing: problem.isMissing,
    });
  return { spec, skipped, hasAgents: !!own.decorators?.telemetry?.length };
}
