import { randomBytes } from "node:crypto";
import type { Child } from "../../controller/children.ts";
import type { Secret } from "../../kube/objects.ts";
import { allow } from "../../kube/rbac.ts";
import { networkPolicies, secrets } from "../../kube/resources.ts";
import type { Settings } from "../../protocol/settings.ts";
import { reservesCores } from "../plan/limits.ts";
import type { Plan } from "../plan/plan.ts";
import { secretNameFor } from "../plan/security.ts";
import type { MpiSettings } from "./launching/mpi-launcher.ts";
import { ownPodsPolicy } from "./network.ts";
import type { PodChanges, Runtime } from "./runtime.ts";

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

/** What the runtimes have in common whose work needs every pod. */
export const fixedSizeRuntime: Runtime = {
  rights: [allow(secrets, ["create"]), allow(networkPolicies, ["get", "create"])],
  ports: () => [],
  children: (plan) => [keySecret(plan)],
  podChanges: keyFile,
  settings: taskSettings,
};
