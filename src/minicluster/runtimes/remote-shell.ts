import { randomBytes } from "node:crypto";
import type { Child } from "../../controller/children.ts";
import type { Secret } from "../../kube/objects.ts";
import { allow } from "../../kube/rbac.ts";
import { networkPolicies, secrets } from "../../kube/resources.ts";
import { leadAddressOf } from "../controller/children/lead-and-sidecars.ts";
import type { Plan } from "../controller/plan.ts";
import { flagSetting, numberSetting, textSetting } from "../pod/setting.ts";
import { coresOf, reservesCores } from "./limits.ts";
import { leadPort, ownPodsPolicy } from "./network.ts";
import type { PodChanges, Runtime } from "./runtime.ts";
import { secretNameFor } from "./secret-name.ts";

const key = "remote.key";

/** The Secret with the key that signs the lead's requests. Each call makes a new key. */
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

/** The processes of the MPI launchers and of the remote shell, which must outlive the tasks that they serve. */
const launcherProcesses =
  "^([^ ]*/)?(mpirun|mpiexec|orterun|orted|prterun|prted?|hydra_[a-z_]+)(\\.[a-z]+)?( |$)|/(mpirun|rsh\\.sh|launch\\.sh)( |$)";

const sparedLaunchers = textSetting(
  "With `launcher: true`, the MPI launchers and their daemons.",
  ({ mode }) => (mode === "launcher" ? launcherProcesses : undefined),
);

/** The settings of the runtimes that start an MPI launcher. */
export const mpiSettings = {
  spared: sparedLaunchers,
  reservesCores: flagSetting("Whether each pod requests all the CPUs of its limit.", reservesCores),
};

/**
 * What the runtimes have in common whose lead starts processes through the remote shell, which `pod/remote/remote.sh`
 * describes. A runtime spreads this, and adds its summary and its scripts.
 */
export const remoteShellRuntime = {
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
  ports: (plan) => [0, 1, 2].map((offset) => leadPort(plan) + offset),
  children: (plan) => [keySecret(plan)],
  podChanges: keyFile,
  settings: {
    tasks: numberSetting("`tasks`, with 0 for one per pod.", ({ spec }) => (spec.tasks > 1 ? spec.tasks : 0)),
    cores: numberSetting("Each pod's whole CPUs, if there is a CPU limit.", coresOf),
    leadAddress: textSetting("The lead's name in DNS.", leadAddressOf),
    leadPort: numberSetting("The first of the lead's three ports.", leadPort),
  },
} satisfies Partial<Runtime>;
