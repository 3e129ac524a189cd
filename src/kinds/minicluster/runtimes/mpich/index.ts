import { allow } from "../../../../kube/rbac.ts";
import { networkPolicies } from "../../../../kube/resources.ts";
import { leadAddressOf } from "../../controller/children/lead-and-sidecars.ts";
import { flagSetting, numberSetting, textSetting } from "../../pod/setting.ts";
import type { Runtime } from "../runtime.ts";
import { hydraPolicy, hydraPort } from "./network.ts";
import launcher from "./pod/launcher.sh";
import rollCall from "./pod/roll-call.sh";
import worker from "./pod/worker.sh";

/** The lead runs the image's `mpiexec`, and each pod starts its own Hydra proxy, so there is no SSH. */
export const mpich: Runtime = {
  summary: "runs `mpiexec` from the image, with no Flux.",
  honours: [],
  rules: [
    {
      field: "tasks",
      message: "tasks must be at least size, or 0 for one per pod",
      cel: "self.tasks == 0 || self.tasks >= self.size",
      holds: ({ tasks, size }) => tasks === 0 || tasks >= size,
    },
  ],
  decidedBy: "lead",
  rights: [allow(networkPolicies, ["get", "create"])],
  // Users' pod templates refer to the volume by this name under every runtime.
  sharedVolume: () => ({ name: "flux-view", mountPath: "/mnt/muster" }),
  children: (plan) => [{ kind: networkPolicies, object: hydraPolicy(plan) }],
  scripts: { "launcher.sh": launcher, "roll-call.sh": rollCall, "worker.sh": worker },
  settings: {
    taskVariables: textSetting("Hydra's names.", () => "PMI_RANK PMI_SIZE MPI_LOCALRANKID"),
    launcherKillsAtOnce: flagSetting("Hydra does.", () => true),
    leadAddress: textSetting("The lead's name in DNS.", leadAddressOf),
    leadPort: numberSetting("The first of Hydra's three ports.", hydraPort),
  },
};
