import type { Child } from "../../controller/children.ts";
import type { Container, Service, Volume, VolumeMount } from "../../kube/objects.ts";
import type { PolicyRule } from "../../kube/rbac.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { ContainerSpec } from "../api/container.ts";
import type { Plan } from "../plan/plan.ts";

/**
 * The operator's part of one way to start a MiniCluster's tasks, such as Flux or MPICH. No code outside a runtime's
 * folder asks which runtime it is dealing with: it asks this interface, or the runtime's traits in the API.
 */
export interface Runtime {
  /** The RBAC rules that the operator needs in order to create the runtime's `children`. */
  rights: PolicyRule[];
  /** The fixed ports on which the runtime may listen in a pod. */
  ports(plan: Plan): number[];
  /** The objects to create before the Job. They need only a name: the controller adds the rest of their metadata. */
  children(plan: Plan): Child[];
  /** The agent's settings that this runtime adds or replaces. */
  settings(plan: Plan): Partial<Settings>;

  /** More files for the entrypoint ConfigMap, such as a configuration. */
  files?(plan: Plan): Record<string, string>;
  podChanges?(plan: Plan): PodChanges;
  /** What to add to the selector of the headless Service, and the ports to give it in place of the usual ones. */
  serviceChanges?(plan: Plan): Pick<NonNullable<Service["spec"]>, "selector" | "ports">;
  /** Matches the start of the lines that the runtime logs when all is well. The CLI leaves them out. */
  chatter?: RegExp;
}

/** What a runtime adds to the Job's pods. */
export interface PodChanges {
  initContainers?: Container[];
  /** More volumes for the pod. One that no container mounts is left out. */
  volumes?: Volume[];
  /** The mounts to add to a container that runs the agent. */
  mounts?(container: ContainerSpec): VolumeMount[];
  /** The key of the agents' links, from a Secret. It is placed beside the agent, where only the main container can read it. */
  secretFile?: { secretName: string; key: string };
  /** The runtime's `files` that the main container must find at certain paths, by those paths. */
  mountedFiles?: Record<string, string>;
  /** A domain to add to the pod's DNS search path. */
  searchDomain?: string;
  imagePullSecret?: string;
  /** How long the launcher needs to shut down once its tasks have stopped, if that is longer than usual. */
  shutdownSeconds?: number;
}
