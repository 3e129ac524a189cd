import startScript from "../../../agent/start.sh";
import { agentDigest } from "../../../delivery/names.ts";
import type { ConfigMap } from "../../../kube/objects.ts";
import { fileNames, type HookName } from "../../../protocol/settings.ts";
import { type ContainerSpec, hasExactWork } from "../../api/container.ts";
import { annotations, entrypointName, paths } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { sidecarsOf } from "../../plan/plan.ts";
import { runtimeOf } from "../../runtimes/index.ts";
import { loginPath } from "../../runtimes/login-path.ts";
import { childMetadata } from "./metadata.ts";
import { agentSettings } from "./settings.ts";
import { exactWorkFiles, specFileEntries } from "./user-files.ts";

type Files = Record<string, string>;

/**
 * The files for one container's hooks. Each ends with a no-op, so that a last line such as `[ -f x ] && y` cannot
 * fail the hook.
 */
function hookFiles(position: number, hooks: Partial<Record<HookName, string>>): Files {
  const entries = Object.entries(hooks).flatMap(([name, text]) =>
    text ? [[fileNames.hook(position, name as HookName), `${text}\n\n:\n`]] : [],
  );
  return Object.fromEntries(entries) as Files;
}

function mainFiles({ main, mainIndex, mode }: Plan): Files {
  const { init, pre, brokerPre, workerPre, post, script } = main.commands ?? {};
  return {
    // A container's first script has the name that the Flux Operator gives it.
    [`wait-${mainIndex}.sh`]: startScript,
    ...hookFiles(mainIndex, { init, pre, brokerPre, workerPre, post }),
    ...(main.command ? { [fileNames.command]: main.command } : {}),
    ...(script && mode !== "interactive" ? { [fileNames.script(mainIndex)]: script } : {}),
    ...(mode === "interactive" ? {} : exactWorkFiles(main, mainIndex)),
  };
}

function sidecarFiles(sidecar: ContainerSpec, position: number): Files {
  const { init, servicePre, post, script } = sidecar.commands ?? {};
  const line = hasExactWork(sidecar) ? undefined : sidecar.command || (script && `/bin/bash ${paths.script}`);
  return {
    [`start-${position}.sh`]: startScript,
    ...hookFiles(position, { init, servicePre, command: line && `${line}\n\nmuster_code=$?`, post }),
    ...(script ? { [fileNames.script(position)]: script } : {}),
    ...exactWorkFiles(sidecar, position),
  };
}

/** The ConfigMap that holds all that is particular to one MiniCluster: the agent's settings, and the user's texts. */
export function entrypointConfigMap(plan: Plan): ConfigMap {
  const { uid } = plan.cluster.metadata;
  const data: Files = {
    [fileNames.settings]: JSON.stringify(agentSettings(plan)),
    ...(uid ? { [fileNames.owner]: uid } : {}),
    ...(plan.workspaceAddress && { [fileNames.workspaceAddress]: plan.workspaceAddress }),
    ...mainFiles(plan),
    ...Object.fromEntries(specFileEntries(plan.spec).map(({ key, text }) => [key, text])),
    ...runtimeOf(plan).files?.(plan),
    ...(plan.spec.network?.hostNames && loginPath.files),
    ...(plan.size === plan.initialSize ? {} : { [fileNames.size]: String(plan.size) }),
  };
  for (const { container, position } of sidecarsOf(plan))
    if (!container.noWrapEntrypoint) Object.assign(data, sidecarFiles(container, position));
  const ownAnnotations = {
    [annotations.initialSize]: String(plan.initialSize),
    [annotations.scripts]: agentDigest,
    ...(plan.workspaceAddress && { [annotations.workspaceAddress]: plan.workspaceAddress }),
  };
  return { metadata: childMetadata(plan, entrypointName(plan.name), { annotations: ownAnnotations }), data };
}
