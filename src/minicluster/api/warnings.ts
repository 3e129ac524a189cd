import type { Check, Problem } from "../../schema/rules.ts";
import { volumeSources } from "../../schema/volume.ts";
import { type ContainerSpec, hasWork, mainIndex, sourcedVolumes, volumesOf } from "./container.ts";
import { fluxWarnings } from "./flux-warnings.ts";
import { isOnLastingVolume } from "./lasting-volumes.ts";
import { runtimeTraits } from "./runtimes.ts";
import { variableLostIn } from "./script-variables.ts";
import type { Spec } from "./spec.ts";

type Path = Problem["path"];

/** The warnings of the checks that apply, with `path` put before each one's field. */
function problemsUnder(path: Path, checks: Check[]): Problem[] {
  return checks
    .filter(([, applies]) => applies)
    .map(([field, , message]) => ({
      path: [...path, ...(typeof field === "string" ? field.split(".") : field)],
      message,
    }));
}

/** Checks that warn of each of `fields` that the container sets. `where` ends the message "has no effect". */
function noEffectChecks(container: ContainerSpec, fields: string[], where: string): Check[] {
  const values: Record<string, unknown> = { ...container };
  for (const [hook, text] of Object.entries(container.commands ?? {})) values[`commands.${hook}`] = text;
  return fields.map((field) => [field, values[field], `has no effect ${where}`]);
}

function hasShellOperator(command: string): boolean {
  // Escaped quotes and an unclosed `$(` are matched too, or each of them would start a search to the end of the text.
  const bare = command.replace(/\\["'\\]|\$\([^)]*\)?|"(?:\\.|[^"\\])*"|'[^']*'/gs, "x");
  return /&&|[|<>]|;(\s|$)/.test(bare);
}

function mainChecks(main: ContainerSpec, { interactive, retries }: Spec): Check[] {
  const { command = "", batch } = main;
  const idle = interactive || !hasWork(main);
  const lostVariable = !idle && variableLostIn(main);
  const work = [
    "command",
    "args",
    "commands.script",
    "commands.rawScript",
    "commands.prefix",
    "launcher",
    "batch",
  ];
  return [
    ...noEffectChecks(main, ["commands.servicePre", "noWrapEntrypoint"], "on the Flux container"),
    ...(idle ? noEffectChecks(main, work, "in an interactive cluster, which runs no command") : []),
    [
      "command",
      !idle && !batch && hasShellOperator(command),
      "is not a shell line, so &&, |, ; and > are plain arguments; use commands.script",
    ],
    [
      "commands.script",
      lostVariable,
      `is expanded before it runs, when $${lostVariable} has no value; write \\$${lostVariable}, or use commands.rawScript`,
    ],
    ["command", idle && retries, "is never run, so retries has no effect"],
  ];
}

const mainOnlyFields = ["launcher", "batch", "logs", "commands.prefix"];
/** The hooks that run only in a container whose entrypoint is Muster's script. */
const entrypointFields = [
  "commands.init",
  "commands.servicePre",
  "commands.post",
  "commands.script",
  "commands.rawScript",
];

function sidecarChecks(sidecar: ContainerSpec): Check[] {
  return [
    ...noEffectChecks(
      sidecar,
      [...mainOnlyFields, "commands.pre", "commands.brokerPre", "commands.workerPre"],
      "on a sidecar",
    ),
    ...(sidecar.noWrapEntrypoint
      ? noEffectChecks(sidecar, ["command", "args", ...entrypointFields], "with noWrapEntrypoint")
      : []),
  ];
}

function volumeWarnings(
  path: Path,
  container: ContainerSpec,
  hasSource: (key: string) => boolean,
): Problem[] {
  return volumesOf(container).flatMap(([key, volume]) => {
    const [source, ...ignoredSources] = volumeSources.filter((name) => volume[name]);
    return problemsUnder(
      [...path, container.volumes?.[key] ? "volumes" : "existingVolumes", key],
      [
        ["path", !hasSource(key), "has no source, so each pod gets an empty directory"],
        ...ignoredSources.map((name): Check => [name, true, `has no effect, since ${source} comes first`]),
        [
          "items",
          volume.items && source !== "configMapName" && source !== "secretName",
          "has no effect without a ConfigMap or Secret",
        ],
        ["emptyDirMedium", volume.emptyDirMedium && !volume.emptyDir, "has no effect without emptyDir"],
        ["emptyDirSizeLimit", volume.emptyDirSizeLimit && !volume.emptyDir, "has no effect without emptyDir"],
      ],
    );
  });
}

function runtimeChecks(spec: Spec): Check[] {
  const { honours } = runtimeTraits[spec.runtime];
  const isIgnored = spec.logging.zeromq && !honours.includes("logging.zeromq");
  return [
    ...(honours.includes("flux") ? fluxWarnings(spec) : []),
    ["logging.zeromq", isIgnored, `has no effect with runtime: ${spec.runtime}`],
  ];
}

/** The checks of the fields that keep the work's output and state when it is stopped. */
function stopChecks(spec: Spec, main: ContainerSpec): Check[] {
  const { directory } = spec.logging;
  const podSeconds = spec.podTemplate?.spec?.terminationGracePeriodSeconds ?? Infinity;
  const taskSeconds = spec.termination?.graceSeconds ?? 0;
  return [
    [
      "logging.directory",
      directory && !isOnLastingVolume(spec, main, directory),
      "is not on a claim, a host path or NFS, so the files may be lost with the lead's pod",
    ],
    [
      "podTemplate.spec.terminationGracePeriodSeconds",
      podSeconds < taskSeconds,
      `is below termination.graceSeconds, so tasks are killed after ${podSeconds} s and not ${taskSeconds} s; remove it`,
    ],
    [
      "transfer.download",
      spec.transfer?.download?.length && runtimeTraits[spec.runtime].remoteLead?.(spec),
      "has no effect where the lead is in another cluster",
    ],
    [
      "timeLimitSeconds",
      spec.timeLimitSeconds && runtimeTraits[spec.runtime].remoteLead?.(spec),
      "has no effect where the lead is in another cluster; use deadlineSeconds",
    ],
    [
      "stallTimeoutSeconds",
      spec.stallTimeoutSeconds && !hasWork(main),
      "has no effect in an interactive cluster, which runs no command",
    ],
  ];
}

function specChecks(spec: Spec, name: string): Check[] {
  const { pod, network } = spec;
  const subdomain = network?.headlessName || name;
  const used = new Set([...spec.containers, ...(spec.services ?? [])].flatMap(volumesOf).map(([key]) => key));
  const restartPolicy = "has no effect: pods are never restarted in place; see retries and backoffLimit";
  return [
    ["pod.restartPolicy", (pod?.restartPolicy || "Never") !== "Never", restartPolicy],
    [
      "podTemplate.spec.restartPolicy",
      (spec.podTemplate?.spec?.restartPolicy ?? "Never") !== "Never",
      restartPolicy,
    ],

    [
      "network.headlessName",
      subdomain !== "flux-service" && JSON.stringify(spec).includes(".flux-service."),
      `the spec mentions .flux-service., but the pods' subdomain is ${subdomain}; set this to flux-service`,
    ],
    ...Object.keys(spec.volumes ?? {}).map(
      (key): Check => [`volumes.${key}`, !used.has(key), "has no effect, since no container mounts it"],
    ),
  ];
}

/** Warnings about the fields of a valid spec that will not do what they seem to say. */
export function warningsFor(spec: Spec, name: string): Problem[] {
  const main = mainIndex(spec.containers);
  const sourced = sourcedVolumes(spec);
  const hasSource = (key: string): boolean => sourced.has(key) || !!spec.volumes?.[key];
  return [
    ...problemsUnder(
      ["spec"],
      [
        ...specChecks(spec, name),
        ...stopChecks(spec, spec.containers[main] as ContainerSpec),
        ...runtimeChecks(spec),
      ],
    ),
    ...spec.containers.flatMap((container, index) => {
      const path = ["spec", "containers", index];
      const checks = index === main ? mainChecks(container, spec) : sidecarChecks(container);
      return [...problemsUnder(path, checks), ...volumeWarnings(path, container, hasSource)];
    }),
    ...(spec.services ?? []).flatMap((service, index) => {
      const path = ["spec", "services", index];
      const checks = noEffectChecks(
        service,
        ["runFlux", ...mainOnlyFields, ...entrypointFields],
        "on a service",
      );
      return [...problemsUnder(path, checks), ...volumeWarnings(path, service, hasSource)];
    }),
  ];
}
