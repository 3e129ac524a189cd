import type { Child } from "../../controller/children.ts";
import type { Container, Service, Volume, VolumeMount } from "../../kube/objects.ts";
import type { PolicyRule } from "../../kube/rbac.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { Rule } from "../../schema/rules.ts";
import type { ContainerSpec, SecurityContext } from "../api/container.ts";
import type { Feature } from "../api/features.ts";
import type { Spec } from "../api/spec.ts";
import type { Check } from "../api/warnings.ts";
import type { Plan } from "../controller/plan.ts";

/**
 * One way to start a MiniCluster's tasks, such as Flux or MPICH. No code outside a runtime's folder asks which runtime
 * it is dealing with: it asks this interface.
 */
export interface Runtime {
  /** A sentence that describes the runtime in the field reference, where it follows the runtime's name. */
  summary: string;
  /** The optional features that the runtime supports. A spec that uses any other is refused, with the field named. */
  honours: readonly Feature[];
  /** More validation rules, which apply only to the MiniClusters that choose this runtime. */
  rules: Rule<Spec>[];
  /** The RBAC rules that the operator needs in order to create the runtime's `children`. */
  rights: PolicyRule[];
  /** The volume that the containers of a pod share. */
  sharedVolume(spec: Spec): { name: string; mountPath: string };
  /** The fixed ports on which the runtime may listen in a pod. */
  ports(plan: Plan): number[];
  /** The objects to create before the Job. They need only a name: the controller adds the rest of their metadata. */
  children(plan: Plan): Child[];
  /** The agent's settings that this runtime adds or replaces. */
  settings(plan: Plan): Partial<Settings>;

  /** Checks for fields that will not do what they seem to under this runtime. Their paths start below `spec`. */
  warnings?(spec: Spec): Check[];
  /** More files for the entrypoint ConfigMap, such as a configuration. */
  files?(plan: Plan): Record<string, string>;
  podChanges?(plan: Plan): PodChanges;
  /** The security context of the runtime's init containers. The groups that it names apply to the whole pod. */
  securityContext?(spec: Spec): SecurityContext | undefined;
  /** What to add to the selector of the headless Service, and the ports to give it in place of the usual ones. */
  serviceChanges?(plan: Plan): Pick<NonNullable<Service["spec"]>, "selector" | "ports">;
  /** The address of the lead, if the lead is in another cluster and all of this MiniCluster's pods are its workers. */
  remoteLead?(spec: Spec): string | undefined;
  /** Matches the start of the lines that the runtime logs when all is well. The CLI leaves them out. */
  chatter?: RegExp;
  /** The words to put before a command that `muster shell` or a Call runs in a pod, to connect it to the runtime. */
  execPrefix?(sharedPath: string): string[];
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
  imagePullSecret?: string;
  /** How long the launcher needs to shut down once its tasks have stopped, if that is longer than usual. */
  shutdownSeconds?: number;
}
