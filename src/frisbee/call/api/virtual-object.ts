import * as z from "zod";
import type { KubeObject } from "../../../kube/objects.ts";
import { resource } from "../../../kube/resources.ts";
import { type CustomResource, columns } from "../../../schema/custom-resource.ts";
import { text, textMap } from "../../../schema/fields.ts";
import { conditions } from "../../../schema/status-fields.ts";
import { lifecycle } from "../../lifecycle.ts";
import { apiVersion } from "../../names.ts";
import { outcome } from "./status.ts";

const status = z.object({
  ...lifecycle,
  data: textMap("`info`, and the last 4096 bytes of `stdout` and `stderr`."),
  claim: text("Identifies the one attempt that may run the command."),
  pod: z
    .object({ name: z.string().describe("Its name."), uid: text("Its UID, or that of its Service.") })
    .optional()
    .describe("Where the job was last tried, if `retryUnknown` has started it again."),
  outcome: outcome.optional().describe("How the command went."),
  conditions: conditions("Never set.", ""),
});

export type JobStatus = z.output<typeof status>;
export type VirtualObject = KubeObject & { spec?: object; status?: JobStatus };

export const virtualObjects = resource<VirtualObject>(apiVersion, "VirtualObject");

export const virtualObjectApi: CustomResource = {
  resource: virtualObjects,
  schema: z
    .object({ spec: z.object({}).optional(), status: status.optional() })
    .meta({ description: "The record of one job of a Call." }),
  columns: [
    columns.phase,
    { name: "Exit", type: "integer", jsonPath: ".status.outcome.exitCode" },
    columns.age,
    columns.message,
  ],
};
