import type { KubeObject, PodSpec } from "../../kube/objects.ts";
import { resource } from "../../kube/resources.ts";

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
