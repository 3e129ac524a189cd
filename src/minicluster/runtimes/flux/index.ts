import { stringify } from "smol-toml";
import startScript from "../../../agent/start.sh";
import { allow } from "../../../kube/rbac.ts";
import { secrets } from "../../../kube/resources.ts";
import { annotations, brokerPort } from "../../api/names.ts";
import type { Runtime } from "../runtime.ts";
import { fluxFileNames } from "./agent/settings.ts";
import { brokerConfig, stoppingConfig } from "./broker-config.ts";
import { certificateSecret } from "./certificate.ts";
import { podChanges } from "./pod-changes.ts";
import { fluxSettings } from "./settings.ts";
import { fluxOf, usesView } from "./spec.ts";
import plugin from "./tasks.lua";
import { viewPackagesFile } from "./view-packages.ts";
import { fluxWarnings } from "./warnings.ts";

/**
 * A script that connects a command to the pod's broker and runs it. It leaves the view's libraries out of
 * `LD_LIBRARY_PATH`, because the image's own programs may not work with them.
 */
const connectScript = [
  'if [[ -e $0 ]]; then libraries=$LD_LIBRARY_PATH; source "$0"; LD_LIBRARY_PATH=$libraries',
  "export FLUX_URI=$fluxsocket; fi",
  'exec "$@"',
].join("; ");

/** Each pod runs a Flux broker. The lead's broker runs the work once enough of the others have joined it. */
export const flux: Runtime = {
  summary: "runs the work in a Flux instance.",
  honours: [
    "flux",
    "interactive",
    "archive",
    "minSize",
    "maxSize",
    "batch",
    "launcher",
    "resize",
    "logging.zeromq",
  ],
  rules: [],
  rights: [allow(secrets, ["create"])],
  sharedVolume: (spec) => {
    const { name, mountPath } = fluxOf(spec).container;
    return { name, mountPath: mountPath.replace(/\/+$/, "") };
  },
  ports: () => [brokerPort],
  children: (plan) => [{ kind: secrets, object: certificateSecret(plan) }],
  settings: fluxSettings,
  warnings: fluxWarnings,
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
  securityContext: (spec) => spec.flux?.container.securityContext,
  serviceChanges: ({ spec }) =>
    fluxOf(spec).minimalService
      ? { selector: { [annotations.completionIndex]: "0" }, ports: [{ name: "flux", port: brokerPort }] }
      : {},
  remoteLead: (spec) => spec.flux?.bursting?.leadBroker?.address || undefined,
  chatter:
    /^(?:<\d>|[\w:. +-]{10,40} )?[\w-]+\.(?:debug|info|notice)\[\d+\]: |^muster: flux (?:broker|start) /,
  execPrefix: (sharedPath) => ["/bin/bash", "-c", connectScript, `${sharedPath}/flux-view.sh`],
};
