import type { Child } from "../../../controller/children.ts";
import type { Container, Service, Volume, VolumeMount } from "../../../kube/objects.ts";
import type { PolicyRule } from "../../../kube/rbac.ts";
import type { Rule } from "../../../schema/rules.ts";
import type { ContainerSpec, SecurityContext } from "../api/container.ts";
import type { Feature } from "../api/features.ts";
import type { Spec } from "../api/spec.ts";
import type { Check } from "../api/warnings.ts";
import type { Plan } from "../controller/plan.ts";
import type { Settings } from "../pod/setting.ts";

/**
 * One way to start a MiniCluster's tasks, such as Flux or MPICH. No code outside a runtime's folder asks which runtime
 * it is dealing with: it asks this interface.
 */
export interface Runtime {
  /** A sentence for the reference, to follow the runtime's name. */
  summary: string;
  /** The parts of the spec that it honours, of those that not every runtime can. The others are refused by name. */
  honours: readonly Feature[];
  /** More rules, for the MiniClusters that choose it. */
  rules: Rule<Spec>[];
  /** Whether the result is the lead's alone, or needs the launcher in every pod to succeed. */
  decidedBy: "lead" | "everyPod";
  /** The rights that the operator needs in order to create its children. */
  rights: PolicyRule[];
  /** The volume that the containers of a pod share. */
  sharedVolume(spec: Spec): { name: string; mountPath: string };
  /** The objects to create before the Job. They need only a name: the controller adds the rest of their metadata. */
  children(plan: Plan): Child[];
  /** Its in-pod scripts, by file name. `launcher.sh` defines the functions that `pod/launch.sh` lists. */
  scripts: { "launcher.sh": string } & Record<string, string>;
  /** The values that its scripts read. One with the name of a common setting takes that one's place. */
  settings: Settings;

  /** What the spec sets that will not do what it seems to under this runtime. The fields are dotted, from `spec`. */
  warnings?(spec: Spec): Check[];
  /** More files for the entrypoint ConfigMap, such as a configuration. */
  files?(plan: Plan): Record<string, string>;
  podChanges?(plan: Plan): PodChanges;
  /** The security context of its init containers. The groups that it names apply to the whole pod. */
  securityContext?(spec: Spec): SecurityContext | undefined;
  /** What to add to the selector of the headless Service, and that Service's ports. */
  serviceChanges?(plan: Plan): Pick<NonNullable<Service["spec"]>, "selector" | "ports">;
  /** The address of the lead, if it is in another cluster and all of these pods are its workers. */
  remoteLead?(spec: Spec): string | undefined;
  /** The words to put before a command that `muster shell` or a Call runs in a pod, to connect it to the runtime. */
  execPrefix?(sharedPath: string): string[];
}

/** What a runtime adds to the Job's pods. */
export interface PodChanges {
  initContainers?: Container[];
  /** A volume that no container mounts is left out. */
  volumes?: Volume[];
  /** The mounts to add to a container that runs Muster's scripts. */
  mounts?(container: ContainerSpec): VolumeMount[];
  /** A key of a Secret, to be placed beside the scripts, where only the main container can read it. */
  secretFile?: { secretName: string; key: string };
  imagePullSecret?: string;
  terminationGracePeriodSeconds?: number;
}
