import type * as k8s from "@kubernetes/client-node";
import type { KubeObject, PodSpec, Wire } from "../../../kube/objects.ts";
import { resource } from "../../../kube/resources.ts";

/** The fields of the Infinispan operator's `Infinispan` resource that Muster reads. */
export interface Infinispan extends KubeObject {
  spec?: Pick<PodSpec, "serviceAccountName" | "affinity"> & {
    image?: string;
    scheduling?: Pick<PodSpec, "affinity" | "tolerations">;
  };
  status?: {
    operand?: { image?: string };
    conditions?: { type: string; status: string; message?: string }[];
  };
}

export const infinispans = resource<Infinispan>("infinispan.org/v1", "Infinispan");

/** A release of Infinispan's Helm chart is found through its StatefulSet. */
export type StatefulSet = Omit<Wire<k8s.V1StatefulSet>, "metadata"> & KubeObject;

export const statefulSets = resource<StatefulSet>("apps/v1", "StatefulSet");
