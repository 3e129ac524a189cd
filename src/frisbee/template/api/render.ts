import { isLongInteger } from "../../../kube/json.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import { ExpressionError } from "../../../schema/expression.ts";
import { describeProblems } from "../../../schema/parse-spec.ts";
import type { Problem } from "../../../schema/rules.ts";
import { problemsOf } from "../../../schema/rules.ts";
import type { Fault } from "../../chaos/api/fault.ts";
import { chaosMeshVersion, parseFault } from "../../chaos/api/fault.ts";
import type { TemplateValue } from "../../expressions/functions.ts";
import { parseTemplate } from "../../expressions/template.ts";
import { labels } from "../../names.ts";
import { decorate } from "../../service/api/decorators.ts";
import type { ServiceSpec } from "../../service/api/service.ts";
import { serviceSpec } from "../../service/api/service.ts";
import type { Inputs } from "../../templated.ts";
import { builtIns } from "./built-in.ts";
import type { RenderContext, TemplateSpec } from "./template.ts";

/** The specs of Templates by name. They are not trusted until they have been parsed. */
export type Templates = Record<string, unknown>;

/** A Template cannot be used as it was asked for. `parameter` is set if one input is the cause. */
export class TemplateError extends Error {
  constructor(
    message: string,
    readonly about: { parameter?: string; isMissing?: boolean; isResultInvalid?: boolean } = {},
  ) {
    super(message);
  }
}

export interface TemplateProblem extends Problem {
  /** Set if the cause is a Template that was not found. */
  isMissing?: boolean;
}

const maximumRenderedLength = 256 * 1024;

export function contextOf(
  { metadata }: KubeObject,
  scenario = metadata.labels?.[labels.scenario] ?? "",
): RenderContext {
  return { namespace: metadata.namespace || "default", scenario, isNamespaceUnknown: !metadata.namespace };
}

function typeOf(value: unknown): string {
  if (typeof value === "number") return Number.isInteger(value) ? "a whole number" : "a fraction";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a map";
  return typeof value === "boolean" ? "true or false" : "text";
}

function withDefaults(name: string, defaults: Inputs, inputs: Inputs): Inputs {
  for (const [parameter, value] of Object.entries(inputs)) {
    if (!Object.hasOwn(defaults, parameter)) {
      const known = Object.keys(defaults).join(", ") || "no parameters";
      throw new TemplateError(`the Template ${name} has no parameter ${parameter}; it has ${known}`, {
        parameter,
      });
    }
    const [expected, given] = [typeOf(defaults[parameter]), typeOf(value)];
    // A whole number that is too long for JavaScript is held as text, so it can stand for either.
    const isLong = (long: unknown, other: unknown): boolean =>
      isLongInteger(long) && typeof other === "number";
    const fits =
      expected === given ||
      (expected === "a fraction" && given === "a whole number") ||
      isLong(value, defaults[parameter]) ||
      isLong(defaults[parameter], value);
    if (!fits)
      throw new TemplateError(
        `must be ${expected}, as its default in the Template ${name} is, and not ${given}`,
        { parameter },
      );
  }
  return { ...defaults, ...inputs };
}

/** Renders each string by itself, so that no value can add an argument or a field. */
function renderStrings(part: unknown, inputs: TemplateValue): unknown {
  let length = 0;
  const render = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(render);
    if (typeof value === "object" && value)
      return Object.fromEntries(Object.entries(value).map((entry) => entry.map(render) as [string, unknown]));
    if (typeof value !== "string") return value;
    const text = value.includes("{{") ? parseTemplate(value)({ inputs }) : value;
    if ((length += text.length) > maximumRenderedLength)
      throw new ExpressionError("it expands to more than 256 KiB");
    return text;
  };
  return render(part);
}

/** One use of a Template. */
export interface Rendering {
  templates: Templates;
  name: string;
  inputs?: Inputs;
  context: RenderContext;
}

function renderPart(
  part: "service" | "chaos",
  { templates, name, inputs = {}, context }: Rendering,
): unknown {
  const wrongType = (): TemplateError =>
    new TemplateError(
      `the Template ${name} holds ${part === "chaos" ? "a Service, not a fault" : "a fault, not a Service"}`,
    );
  if (!Object.hasOwn(templates, name)) {
    const builtIn = builtIns.get(name);
    if (!builtIn) throw new TemplateError(`no Template is named ${name}`, { isMissing: true });
    if (part === "service") throw wrongType();
    const values = withDefaults(name, builtIn.defaults, inputs) as Record<string, string>;
    return { raw: JSON.stringify({ apiVersion: chaosMeshVersion, ...builtIn.build(values, context) }) };
  }
  const spec = templates[name] as TemplateSpec | undefined;
  if (!spec?.service && !spec?.chaos)
    throw new TemplateError(`the Template ${name} holds neither service nor chaos`);
  if (!spec[part]) throw wrongType();
  const values = withDefaults(name, spec.inputs?.parameters ?? {}, inputs) as TemplateValue;
  try {
    return renderStrings(spec[part], {
      namespace: context.namespace,
      scenario: context.scenario,
      parameters: values,
    });
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    throw new TemplateError(`the Template ${name} cannot be rendered: ${error.message}`);
  }
}

function refuse(name: string, problems: Problem[]): void {
  if (problems.length > 0)
    throw new TemplateError(`the Template ${name} is invalid once rendered: ${describeProblems(problems)}`, {
      isResultInvalid: true,
    });
}

/** Renders a Service's spec, without its agents. It throws a `TemplateError` if that cannot be done. */
export function renderService(rendering: Rendering): ServiceSpec {
  const { data, error } = serviceSpec.safeParse(renderPart("service", rendering));
  refuse(rendering.name, error ? problemsOf(error, ["spec"]) : decorate(data).problems);
  return data!;
}

/** Renders a Chaos's spec, and parses the fault in it. It throws a `TemplateError` if that cannot be done. */
export function renderChaos(rendering: Rendering): { spec: { raw?: string }; fault: Fault } {
  const { namespace, isNamespaceUnknown } = rendering.context;
  const spec = renderPart("chaos", rendering) as { raw?: string };
  const { fault, problems } = parseFault(spec.raw, isNamespaceUnknown ? undefined : namespace);
  refuse(rendering.name, problems);
  return { spec, fault: fault! };
}
