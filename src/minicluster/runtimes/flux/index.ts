import { stringify } from "smol-toml";
import startScript from "../../../agent/start.sh";
import { allow } from "../../../kube/rbac.ts";
import { secrets } from "../../../kube/resources.ts";
import { fluxOf, usesView } from "../../api/flux.ts";
import { annotations, brokerPort } from "../../api/names.ts";
import type { Runtime } from "../runtime.ts";
import { fluxFileNames } from "./agent/settings.ts";
import { brokerConfig, stoppingConfig } from "./broker-config.ts";
import { certificateSecret } from "./certificate.ts";
import { podChanges } from "./pod-changes.ts";
import { fluxSettings } from "./settings.ts";
import plugin from "./tasks.lua";
import { viewPackagesFile } from "./view-packages.ts";

/** Each pod runs a Flux broker. The lead's broker runs the work once enough of the others have joined it. */
export const flux: Runtime = {
  rights: [allow(secrets, ["create"])],
  ports: () => [brokerPort],
  children: (plan) => [{ kind: secrets, object: certificateSecret(plan) }],
  settings: fluxSettings,
  files: (plan) => ({
    ...(usesView(plan.spec) && { "flux-init.sh": startScript }),
    ...viewPackagesFile(plan),
    "tasks.lua": plugin,
    // The plugin finds the agent's own folder through this file.
    "shared-path": plan.sharedPath,
    [fluxFileNames.stoppingConfig]: stringify(stoppingConfig(plan)),
    [fluxFileNames.brokerConfig]: brokerConfig(plan),
  }),
  podChanges,
  serviceChanges: ({ spec }) =>
    fluxOf(spec).minimalService
      ? { selector: { [annotations.completionIndex]: "0" }, ports: [{ name: "flux", port: brokerPort }] }
      : {},
  chatter:
    /^(?:<\d>|[\w:. +-]{10,40} )?[\w-]+\.(?:debug|info|notice)\[\d+\]: |^muster: flux (?:broker|start) /,
};
