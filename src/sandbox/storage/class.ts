import type { V1StorageClass } from "@kubernetes/client-node";
import type { KubeObject, Wire } from "../../kube/objects.ts";
import { resource } from "../../kube/resources.ts";

type StorageClass = Wire<V1StorageClass> & KubeObject;

export const storageClasses = resource<StorageClass>("storage.k8s.io/v1", "StorageClass", "storageclasses");

export const provisionerName = "muster-sandbox";

export const defaultClass: StorageClass = {
  metadata: { name: "standard", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
  provisioner: provisionerName,
  volumeBindingMode: "WaitForFirstConsumer",
  reclaimPolicy: "Delete",
  allowVolumeExpansion: true,
};
