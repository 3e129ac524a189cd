import type { ConfigMap } from "../../../kube/objects.ts";
import { type ContainerSpec, hasExactWork } from "../../api/container.ts";
import { annotations, entrypointName, paths } from "../../api/names.ts";
import { scriptsOf } from "../../pod/scripts.ts";
import { settingFiles } from "../../pod/settings.ts";
import type { Plan } from "../plan.ts";
import { sidecarsOf } from "./lead-and-sidecars.ts";
import { childMetadata } from "./metadata.ts";
import { exactWorkFiles, scriptsConfigMapName, specFiles } from "./user-files.ts";

type Files = Record<string, string>;

/**
 * The files for one container's hooks. Each ends with a no-op, so that a last line such as `[ -f x ] && y` cannot
 * fail the hook.
 */
function hookFiles(position: number, hooks: Record<string, string | undefined>): Files {
  const entries = Object.entries(hooks).map(([name, text]) => [
    `hook.${position}.${name}`,
    text ? `${text}\n\n:\n` : ":\n",
  ]);
  return Object.fromEntries(entries) as Files;
}

function mainFiles({ main, mainIndex, mode }: Plan): Files {
  const { init, pre, brokerPre, workerPre, post, script } = main.commands ?? {};
  return {
    ...hookFiles(mainIndex, { init, pre, brokerPre, workerPre, post }),
    ...(script && mode !== "interactive" ? { [`script.${mainIndex}`]: script } : {}),
    ...(mode === "interactive" ? {} : exactWorkFiles(main, mainIndex)),
  };
}

function sidecarFiles(sidecar: ContainerSpec, position: number): Files {
  const { commands = {} } = sidecar;
  const command = hasExactWork(sidecar)
    ? `/bin/bash -p "$muster_files/exact.sh" ${position}`
    : sidecar.command;
  const { init, servicePre, post, script } = commands;
  // A sidecar exits with its command's exit code, so that the kubelet restarts a sidecar whose command fails.
  const run = `${command || (script ? `/bin/bash ${paths.script}` : ":")}\n\nmuster_code=$?`;
  return {
    ...hookFiles(position, { init, servicePre, command: run, post }),
    ...(script ? { [`script.${position}`]: script } : {}),
    ...exactWorkFiles(sidecar, position),
  };
}

export function scriptsConfigMap(plan: Plan): ConfigMap | undefined {
  const name = scriptsConfigMapName(plan);
  return name ? { metadata: childMetadata(plan, name), data: scriptsOf(plan.runtime).files } : undefined;
}

/** The ConfigMap that holds all that a pod runs: Muster's scripts, their settings, and the user's hooks. */
export function entrypointConfigMap(plan: Plan): ConfigMap {
  const { files, digest } = scriptsOf(plan.runtime);
  // A container's first script has the name that the Flux Operator gives it.
  const { "supervisor.sh": supervisor, "sidecar.sh": sidecar, ...scripts } = files;
  const data: Files = {
    ...(scriptsConfigMapName(plan) ? {} : scripts),
    [`wait-${plan.mainIndex}.sh`]: supervisor,
    ...settingFiles(plan),
    ...mainFiles(plan),
    ...specFiles(plan.spec),
    ...plan.runtime.files?.(plan),
    ...(plan.size === plan.initialSize ? {} : { size: String(plan.size) }),
  };
  for (const { container, position } of sidecarsOf(plan)) {
    if (!container.noWrapEntrypoint)
      Object.assign(data, { [`start-${position}.sh`]: sidecar }, sidecarFiles(container, position));
  }
  const ownAnnotations = {
    [annotations.initialSize]: String(plan.initialSize),
    [annotations.scripts]: digest,
  };
  return { metadata: childMetadata(plan, entrypointName(plan.name), { annotations: ownAnnotations }), data };
}
