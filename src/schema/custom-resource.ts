import type * as k8s from "@kubernetes/client-node";
import type * as z from "zod";
import type { Resource } from "../kube/resources.ts";

/** All that one CRD is generated from. */
export interface CustomResource {
  resource: Resource;
  shortNames?: string[];
  schema: z.ZodType;
  scale?: k8s.V1CustomResourceSubresourceScale;
  columns: k8s.V1CustomResourceColumnDefinition[];
}

/** The printer columns that every kind has. */
export const columns = {
  phase: { name: "Phase", type: "string", jsonPath: ".status.phase" },
  age: { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
  message: { name: "Message", type: "string", jsonPath: ".status.message" },
};
