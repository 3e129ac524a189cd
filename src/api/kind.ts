import type * as k8s from "@kubernetes/client-node";
import type * as z from "zod";
import type { Resource } from "../kube/resources.ts";

/** All that a kind's CRD and reference page are generated from. */
export interface Kind {
  resource: Resource;
  shortNames: string[];
  schema: z.ZodType;
  scale?: k8s.V1CustomResourceSubresourceScale;
  columns: k8s.V1CustomResourceColumnDefinition[];
}
