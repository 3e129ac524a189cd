import * as z from "zod";
import type { KubeObject } from "../../../kube/objects.ts";
import { resource } from "../../../kube/resources.ts";
import { healthColumn } from "../../../repeat/api.ts";
import { type CustomResource, columns } from "../../../schema/custom-resource.ts";
import { onCreateOnly, type Rule } from "../../../schema/rules.ts";
import { apiVersion } from "../../names.ts";
import { type CallSpec, callSpec } from "./spec.ts";
import { type CallStatus, callStatus } from "./status.ts";

/** A Call as the API server holds it. Its spec is not trusted until it has been parsed. */
export type StoredCall = KubeObject & { spec?: Partial<CallSpec>; status?: CallStatus };

export const calls = resource<StoredCall>(apiVersion, "Call");

export const callCreationRules: Rule<KubeObject & { spec: CallSpec }>[] = [
  {
    field: "metadata.name",
    message: "the name must fit 248 characters, or 237 with repeat, since its children's begin with it",
    cel: "size(self.metadata.name) <= (has(self.spec.repeat) ? 237 : 248)",
    holds: ({ metadata, spec }) => metadata.name.length <= (spec.repeat ? 237 : 248),
  },
];

export const callApi: CustomResource = {
  resource: calls,
  schema: z.object({ spec: callSpec, status: callStatus.optional() }).meta({
    description: "Runs a command in running pods, at most once each, and checks its output.",
    "x-kubernetes-validations": callCreationRules.map(onCreateOnly),
  }),
  columns: [columns.phase, columns.age, healthColumn, columns.message],
};
