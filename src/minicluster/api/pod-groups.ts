import { resource } from "../../kube/resources.ts";

/** The PodGroup of each gang scheduler that `gang.scheduler` can name. */
export const podGroups = {
  coscheduling: resource("scheduling.x-k8s.io/v1alpha1", "PodGroup"),
  volcano: resource("scheduling.volcano.sh/v1beta1", "PodGroup"),
};
