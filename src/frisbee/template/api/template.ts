import * as z from "zod";
import type { KubeObject } from "../../../kube/objects.ts";
import { resource } from "../../../kube/resources.ts";
import { coreFields } from "../../../schema/core.ts";
import type { CustomResource } from "../../../schema/custom-resource.ts";
import { columns } from "../../../schema/custom-resource.ts";
import { text, textMap } from "../../../schema/fields.ts";
import { exactlyOne, withRules } from "../../../schema/rules.ts";
import { conditions } from "../../../schema/status-fields.ts";
import { embedded } from "../../../schema/structural.ts";
import { apiVersion } from "../../names.ts";
import type { ServiceSpec } from "../../service/api/service.ts";
import { serviceOwnSpec } from "../../service/api/service.ts";
import { parameters } from "../../templated.ts";

const { decorators, callables } = serviceOwnSpec.shape;

// A label may hold a placeholder here, so its value is checked once it is rendered.
const service: z.ZodType = z.strictObject({
  ...coreFields("PodSpec"),
  callables,
  decorators: decorators
    .unwrap()
    .extend({ labels: textMap("Added to the pod and the core Service.") })
    .optional(),
});

const fields = z.strictObject({
  inputs: z
    .strictObject({
      parameters: parameters
        .optional()
        .describe("Each parameter with its default, which also sets its type."),
      namespace: text("Ignored. `{{.inputs.namespace}}` is the namespace in which the Template is used."),
      scenario: text("Ignored. `{{.inputs.scenario}}` is the name of the Scenario that uses it."),
    })
    .optional()
    .describe("What its placeholders can name, as in `{{.inputs.parameters.size}}`."),
  service: embedded(service as z.ZodType<ServiceSpec>, "Service", "The spec of a [Service](service.md)."),
  chaos: z
    .strictObject({ raw: text("One Chaos Mesh object, as YAML.") })
    .optional()
    .describe("The spec of a [Chaos](chaos.md)."),
});

export type TemplateSpec = z.output<typeof fields>;

export const templateSpec = withRules(fields, [exactlyOne(["service", "chaos"])]);

export const templates = resource<KubeObject & { spec?: unknown }>(apiVersion, "Template");

const unused = "Never set.";
const status = z.object({
  phase: text(unused),
  reason: text(unused),
  message: text(unused),
  conditions: conditions(unused),
});

export const templateApi: CustomResource = {
  resource: templates,
  schema: z.object({ spec: templateSpec, status: status.optional() }).meta({
    description: "A Service or a fault with parameters, for Scenarios, Clusters and Cascades to use.",
  }),
  columns: [columns.age],
};

/** The values of `.inputs.namespace` and `.inputs.scenario`. */
export interface RenderContext {
  namespace: string;
  scenario: string;
  /** Set where the namespace is only a guess, as for a manifest that names none. */
  isNamespaceUnknown?: boolean;
}
