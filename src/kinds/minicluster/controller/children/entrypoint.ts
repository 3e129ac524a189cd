import type { ConfigMap } from "../../../../kube/objects.ts";
import { shellName } from "../../../../schema/fields.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { annotations, entrypointName } from "../../api/names.ts";
import { scripts } from "../../pod/scripts.ts";
import { settingFiles } from "../../pod/settings.ts";
import { brokerConfig } from "../../runtimes/flux/broker-config.ts";
import { type Plan, sidecarsOf } from "../plan.ts";
import { childMetadata } from "./metadata.ts";

type Files = Record<string, string>;

/** Each hook ends with a no-op, so that a last line such as `[ -f x ] && y` cannot fail it. */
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
    ...scripts.main(mainIndex),
    ...hookFiles(mainIndex, { init, pre, brokerPre, workerPre, post }),
    ...(script && mode !== "interactive" ? { [`script.${mainIndex}`]: script } : {}),
  };
}

function sidecarFiles({ command, commands = {} }: ContainerSpec, position: number): Files {
  const { init, servicePre, post, script } = commands;
  // A sidecar's exit code is its command's, so that one that fails is restarted.
  const run = `${command || (script ? "/bin/bash /tmp/custom-entrypoint.sh" : ":")}\n\nmuster_code=$?`;
  return {
    ...scripts.sidecar(position),
    ...hookFiles(position, { init, servicePre, command: run, post }),
    ...(script ? { [`script.${position}`]: script } : {}),
  };
}

function fluxFiles(plan: Plan): Files {
  const exported = Object.entries(plan.flux.environment ?? {}).filter(([name]) => shellName.test(name));
  return {
    ...scripts.flux,
    ...(plan.usesView ? scripts.view : {}),
    ...Object.fromEntries(exported.map(([name, value]) => [`export.${name}`, value])),
    ...(plan.size === plan.initialSize ? {} : { size: String(plan.size) }),
    "broker.toml": brokerConfig(plan),
  };
}

export function entrypointConfigMap(plan: Plan): ConfigMap {
  const wrapped = sidecarsOf(plan).filter(({ container }) => !container.noWrapEntrypoint);
  const data = {
    ...scripts.common,
    ...settingFiles(plan),
    ...mainFiles(plan),
    ...(plan.spec.runtime === "flux" ? fluxFiles(plan) : scripts.mpich),
  };
  for (const { container, position } of wrapped) Object.assign(data, sidecarFiles(container, position));
  const made = { annotations: { [annotations.initialSize]: String(plan.initialSize) } };
  return { metadata: childMetadata(plan, entrypointName(plan.name), made), data };
}
