import { randomBytes } from "node:crypto";
import type { Child } from "../../controller/children.ts";
import type { Secret } from "../../kube/objects.ts";
import { allow } from "../../kube/rbac.ts";
import { networkPolicies, secrets } from "../../kube/resources.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { Plan } from "../controller/plan.ts";
import type { MpiSettings } from "./launching/mpi-launcher.ts";
import { reservesCores } from "./limits.ts";
import { ownPodsPolicy } from "./network.ts";
import type { PodChanges, Runtime } from "./runtime.ts";
import { secretNameFor } from "./secret-name.ts";

const key = "remote.key";

/** The Secret with the key of the agents' links. Each call makes a new key. */
function keySecret(plan: Plan): Child {
  const stringData = { [key]: `${randomBytes(32).toString("hex")}\n` };
  const object: Secret = { metadata: { name: secretNameFor(plan, "key") }, immutable: true, stringData };
  return { kind: secrets, object };
}

function keyFile(plan: Plan): PodChanges {
  return { secretFile: { secretName: secretNameFor(plan, "key"), key } };
}

/** The key, and a NetworkPolicy that is named after the launcher that it guards. */
export function keyAndPolicy(launcher: string): Runtime["children"] {
  return (plan) => [keySecret(plan), ownPodsPolicy(plan, launcher)];
}

/** With `tasks` unset, which is 1, there is a task in each pod. */
function taskSettings({ spec }: Plan): Partial<Settings> {
  return { tasks: spec.tasks > 1 ? spec.tasks : 0 };
}

/** The settings of the runtimes that start an MPI launcher. */
export function mpiSettings(plan: Plan): Partial<Settings> {
  const ofRuntime: MpiSettings = { reservesCores: reservesCores(plan) };
  return { ...taskSettings(plan), ofRuntime };
}

/** What the runtimes have in common whose work needs every pod. A runtime spreads this, and adds its summary. */
export const fixedSizeRuntime = {
  honours: [],
  rules: [
    {
      field: "tasks",
      message: "tasks must be at least size, or unset for one per pod",
      cel: "self.tasks <= 1 || self.tasks >= self.size",
      holds: ({ tasks, size }) => tasks <= 1 || tasks >= size,
    },
  ],
  rights: [allow(secrets, ["create"]), allow(networkPolicies, ["get", "create"])],
  // Users' pod templates refer to the volume by this name under every runtime.
  sharedVolume: () => ({ name: "flux-view", mountPath: "/mnt/muster" }),
  ports: () => [],
  children: (plan) => [keySecret(plan)],
  podChanges: keyFile,
  settings: taskSettings,
} satisfies Partial<Runtime>;
