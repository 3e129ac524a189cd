import * as z from "zod";
import type { CustomResource } from "../../../schema/custom-resource.ts";
import { columns } from "../../../schema/custom-resource.ts";
import { scenarioSpec } from "./spec.ts";
import { scenarioStatus, scenarios } from "./status.ts";

export const scenarioApi: CustomResource = {
  resource: scenarios,
  schema: z
    .object({ spec: scenarioSpec, status: scenarioStatus.optional() })
    .meta({ description: "A graph of steps: a pipeline, a sweep or an experiment." }),
  columns: [columns.phase, columns.age, columns.message],
};
