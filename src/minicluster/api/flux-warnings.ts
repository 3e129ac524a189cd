import { shellName } from "../../schema/fields.ts";
import type { Check } from "../../schema/rules.ts";
import type { ContainerSpec } from "./container.ts";
import { hasWork, mainIndex } from "./container.ts";
import { fluxOf } from "./flux.ts";
import type { Spec } from "./spec.ts";

function modeChecks({ containers, interactive, flux }: Spec): Check[] {
  const position = mainIndex(containers);
  const main = containers[position] as ContainerSpec;
  if (interactive || !hasWork(main)) return [];
  const { batch, launcher } = main;
  return [
    [
      ["containers", position, "launcher"],
      launcher && flux?.optionFlags,
      "leaves flux.optionFlags without effect",
    ],
    [
      ["containers", position, batch ? "batch" : "launcher"],
      (batch || launcher) && flux?.submitCommand,
      "leaves flux.submitCommand without effect",
    ],
  ];
}

export function fluxWarnings(spec: Spec): Check[] {
  const {
    arch,
    minimalService,
    environment = {},
    topology,
    scheduler,
    brokerConfig,
    bursting,
    curveCert,
  } = fluxOf(spec);
  const policy = "flux.scheduler.queuePolicy";
  return [
    ["flux.arch", arch, "has no effect"],
    [
      "flux.minimalService",
      minimalService && spec.services?.length,
      "leaves the services pod without a DNS name",
    ],
    ...Object.keys(environment).map(
      (name): Check => [
        "flux.environment",
        !shellName.test(name),
        `${name} is no shell variable's name, so it is left out`,
      ],
    ),
    [
      "flux.topology",
      topology && minimalService,
      "has no effect with minimalService, under which workers find only the lead",
    ],
    [policy, scheduler?.queuePolicy && brokerConfig, "has no effect with flux.brokerConfig"],
    [policy, scheduler?.queuePolicy && scheduler.simple, "has no effect on the simple scheduler"],
    [
      "flux.bursting.leadBroker",
      bursting?.leadBroker?.address && !curveCert,
      "needs the lead's flux.curveCert, or no broker can join",
    ],
    ...modeChecks(spec),
  ];
}
