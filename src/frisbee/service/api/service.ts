import * as z from "zod";
import type { KubeObject, PodSpec } from "../../../kube/objects.ts";
import { resource } from "../../../kube/resources.ts";
import { coreFields } from "../../../schema/core.ts";
import { type CustomResource, columns } from "../../../schema/custom-resource.ts";
import { flag, labelMap, text, textMap } from "../../../schema/fields.ts";
import { immutable, onCreateOnly, type Rule, withRules } from "../../../schema/rules.ts";
import { conditions, observedGeneration, time } from "../../../schema/status-fields.ts";
import { callable, lifecycle } from "../../lifecycle.ts";
import { apiVersion, hostName } from "../../names.ts";

const ownFields = z.strictObject({
  callables: z.record(z.string(), callable).optional().describe("The commands that Calls may run, by name."),
  decorators: z
    .strictObject({
      labels: labelMap("Added to the pod and the core Service."),
      annotations: textMap("Added to the pod."),
      setFields: z
        .array(
          z.strictObject({
            field: z.string().describe("A path such as `PodSpec.Containers.0.Ports.0.ContainerPort`."),
            value: z.string().describe("Its value, as text."),
          }),
        )
        .optional()
        .describe("Sets fields of the pod's spec."),
      telemetry: z
        .array(z.string())
        .optional()
        .describe("Templates of one container each, called agents, that are added to the pod."),
      ingressPort: z
        .strictObject({ name: z.string().optional(), number: z.int().meta({ format: "int32" }).optional() })
        .optional()
        .meta({
          title: "ServiceBackendPort",
          description: "The port that an Ingress publishes, if the operator has `--ingress-domain`.",
        }),
    })
    .optional()
    .describe("Changes to the pod."),
});

export type ServiceSpec = PodSpec & z.output<typeof ownFields>;

/**
 * The fields that a Service adds to a PodSpec. The reference page lists only these, since Kubernetes
 * documents the rest.
 */
export const serviceOwnSpec = ownFields;

const fields: z.ZodType = z.strictObject({ ...coreFields("PodSpec"), ...ownFields.shape });

export const serviceSpec = withRules(
  fields as z.ZodType<ServiceSpec>,
  [
    {
      field: "containers",
      message: "a Service needs a container",
      cel: "has(self.containers) && size(self.containers) > 0",
      holds: ({ containers }) => containers?.length > 0,
    },
  ],
  [...Object.keys(coreFields("PodSpec")), "decorators"].map((field) =>
    immutable(field, `${field} cannot be changed, since the pod is never made again`),
  ),
);

export const serviceReasons = {
  ExactlyOneJobIsPending: "The pod is yet to run. The message says what it waits for.",
  ExactlyOneJobIsRunning: "The pod runs, ready or not.",
  ExactlyOneJobIsSuccessful: "The container `main`, or the whole pod, succeeded.",
  ExactlyOneJobIsFailed: "A container failed, or the pod was deleted before it ended.",
  OperatorOutdated:
    "The spec has something that only a newer operator knows. The pod waits for that operator.",
  Failed: "The spec or an agent is invalid. Nothing ran.",
} as const;

const status = z.object({
  ...lifecycle,
  lastScheduleTime: time("When the pod was created."),
  ready: flag("Whether the pod runs and is ready."),
  startTime: time("When its container `main`, or its first, started."),
  completionTime: time("When it ended."),
  unschedulableSince: time("Since when the scheduler has found no node for the pod."),
  output: text(
    "After a failure, the end of the log of the container that failed, or its termination message.",
  ),
  podUID: text("The one pod that this Service ever has."),
  observedGeneration,
  conditions: conditions(
    "`Initialized`, `AllJobsAreScheduled`, `AllJobsAreCompleted`, `UnexpectedTermination`, and `Warning` for what was skipped.",
  ),
});

export type ServiceStatus = z.output<typeof status>;
export type StoredService = KubeObject & { spec?: Partial<ServiceSpec>; status?: ServiceStatus };

export const frisbeeServices = resource<StoredService>(apiVersion, "Service");

export const serviceCreationRules: Rule<KubeObject>[] = [
  {
    field: "metadata.name",
    message:
      "the name becomes a host name: up to 63 lower-case letters, digits and dashes, starting with a letter",
    cel: `self.metadata.name.matches('${hostName.source}')`,
    holds: ({ metadata }) => hostName.test(metadata.name),
  },
];

export const serviceApi: CustomResource = {
  resource: frisbeeServices,
  schema: z.object({ spec: serviceSpec, status: status.optional() }).meta({
    description: "A pod that runs once, with a DNS name and commands that Calls may run in it.",
    "x-kubernetes-validations": serviceCreationRules.map(onCreateOnly),
  }),
  columns: [columns.phase, columns.age, columns.message],
};
