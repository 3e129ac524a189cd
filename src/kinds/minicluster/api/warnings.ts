import { shellName } from "../../../schema/fields.ts";
import type { Problem } from "../../../schema/rules.ts";
import { type ContainerSpec, hasWork, mainIndex, volumesOf } from "./container.ts";
import type { Spec } from "./spec.ts";
import { volumeSources } from "./volume.ts";

type Path = Problem["path"];
/** A dotted field, whether to warn about it, and what to say. */
type Check = [field: string, applies: unknown, message: string];

function under(path: Path, checks: Check[]): Problem[] {
  return checks
    .filter(([, applies]) => applies)
    .map(([field, , message]) => ({ path: [...path, ...field.split(".")], message }));
}

function unused(container: ContainerSpec, fields: string[], where: string): Check[] {
  const values: Record<string, unknown> = { ...container };
  for (const [hook, text] of Object.entries(container.commands ?? {})) values[`commands.${hook}`] = text;
  return fields.map((field) => [field, values[field], `has no effect ${where}`]);
}

function hasShellOperator(command: string): boolean {
  const bare = command.replace(/\$\([^)]*\)|"(\\.|[^"\\])*"|'[^']*'/g, "x");
  return /&&|[|<>]|;(\s|$)/.test(bare);
}

function mainChecks(main: ContainerSpec, { interactive, flux, retries }: Spec): Check[] {
  const { command = "", batch, launcher } = main;
  const idle = interactive || !hasWork(main);
  const work = ["command", "commands.script", "commands.prefix", "launcher", "batch"];
  return [
    ...unused(main, ["commands.servicePre", "noWrapEntrypoint"], "on the Flux container"),
    ...(idle ? unused(main, work, "in an interactive cluster, which runs no command") : []),
    [
      "command",
      !idle && !batch && hasShellOperator(command),
      "is not a shell line, so &&, |, ; and > are plain arguments; use commands.script",
    ],
    ["launcher", !idle && launcher && flux?.optionFlags, "leaves flux.optionFlags without effect"],
    [
      batch ? "batch" : "launcher",
      !idle && (batch || launcher) && flux?.submitCommand,
      "leaves flux.submitCommand without effect",
    ],
    ["command", idle && retries, "is never run, so retries has no effect"],
  ];
}

const modes = ["launcher", "batch", "logs", "commands.prefix"];
const wrapped = ["commands.init", "commands.servicePre", "commands.post", "commands.script"];

function sidecarChecks(sidecar: ContainerSpec): Check[] {
  return [
    ...unused(
      sidecar,
      [...modes, "commands.pre", "commands.brokerPre", "commands.workerPre"],
      "on a sidecar",
    ),
    ...(sidecar.noWrapEntrypoint ? unused(sidecar, ["command", ...wrapped], "with noWrapEntrypoint") : []),
  ];
}

function volumeWarnings(path: Path, container: ContainerSpec, spec: Spec): Problem[] {
  const declared = [...spec.containers, ...(spec.services ?? [])].flatMap(volumesOf);
  return volumesOf(container).flatMap(([key, volume]) => {
    const [source, ...losers] = volumeSources.filter((name) => volume[name]);
    const isSourced = declared.some(
      ([other, twin]) => other === key && volumeSources.some((name) => twin[name]),
    );
    return under(
      [...path, container.volumes?.[key] ? "volumes" : "existingVolumes", key],
      [
        ["path", !isSourced && !spec.volumes?.[key], "has no source, so each pod gets an empty directory"],
        ...losers.map((name): Check => [name, true, `has no effect, since ${source} comes first`]),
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

function fluxChecks({ flux, runtime, logging, services }: Spec): Check[] {
  const remote = flux?.bursting?.leadBroker?.address;
  const generated = "has no effect with flux.brokerConfig";
  return [
    ["flux.arch", flux?.arch, "has no effect"],
    [
      "flux.minimalService",
      flux?.minimalService && services?.length,
      "leaves the services pod without a DNS name",
    ],
    ...Object.keys(flux?.environment ?? {}).map(
      (name): Check => [
        "flux.environment",
        !shellName.test(name),
        `${name} is no shell variable's name, so it is left out`,
      ],
    ),
    [
      "flux.topology",
      flux?.topology && flux.minimalService,
      "has no effect with minimalService, under which workers find only the lead",
    ],
    ["flux.scheduler.queuePolicy", flux?.scheduler?.queuePolicy && flux.brokerConfig, generated],
    [
      "flux.scheduler.queuePolicy",
      flux?.scheduler?.queuePolicy && flux.scheduler.simple,
      "has no effect on the simple scheduler",
    ],
    [
      "flux.bursting.leadBroker",
      remote && !flux.curveCert,
      "needs the lead's flux.curveCert, or no broker can join",
    ],
    ["logging.zeromq", runtime === "mpich" && logging.zeromq, "has no effect with runtime: mpich"],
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

/** What is accepted, but will not do what it seems to say. */
export function warningsFor(spec: Spec, name: string): Problem[] {
  const main = mainIndex(spec.containers);
  return [
    ...under(["spec"], [...specChecks(spec, name), ...fluxChecks(spec)]),
    ...spec.containers.flatMap((container, index) => {
      const path = ["spec", "containers", index];
      const checks = index === main ? mainChecks(container, spec) : sidecarChecks(container);
      return [...under(path, checks), ...volumeWarnings(path, container, spec)];
    }),
    ...(spec.services ?? []).flatMap((service, index) => {
      const path = ["spec", "services", index];
      const checks = unused(service, ["runFlux", ...modes, ...wrapped], "on a service");
      return [...under(path, checks), ...volumeWarnings(path, service, spec)];
    }),
  ];
}
