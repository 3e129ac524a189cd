import { immutable, isOn, isSet, orElse, type Rule, type Validation } from "../../schema/rules.ts";
import { mainIndex } from "./container.ts";
import { unsupportedFeatureRules } from "./features.ts";
import { isMainCel, onMainContainer } from "./main-container.ts";
import type { RuntimeName } from "./runtimes.ts";
import { runtimeNames, runtimeTraits } from "./runtimes.ts";
import { type Spec, specFields } from "./spec.ts";

/** The rules for the MiniClusters that choose one runtime: those against features that it lacks, and its own. */
function rulesOfRuntime(name: RuntimeName): Rule<Spec>[] {
  const { honours, rules } = runtimeTraits[name];
  return [...unsupportedFeatureRules(honours), ...rules].map(({ field, message, cel, holds }) => ({
    field,
    message: `with runtime: ${name}, ${message}`,
    cel: `self.runtime != '${name}' || (${cel})`,
    holds: (spec) => spec.runtime !== name || holds(spec),
  }));
}

function uniqueNames(field: "containers" | "services", named: string): Rule<Spec> {
  const sameName = `self.${field}.filter(d, ${named} && has(d.name) && has(c.name) && d.name == c.name)`;
  return {
    field,
    message: `the names in ${field} must differ`,
    cel: `!has(self.${field}) || self.${field}.all(c, size(${sameName}) <= 1)`,
    holds: (spec) => {
      const names = (spec[field] ?? []).filter((c) => field === "services" || !c.runFlux).map((c) => c.name);
      return new Set(names).size === names.length;
    },
  };
}

export const specRules: Rule<Spec>[] = [
  {
    field: "containers",
    message: "exactly one of several containers must have runFlux: true",
    cel: `self.containers.exists_one(c, ${isMainCel})`,
    holds: ({ containers }) => containers.length === 1 || containers.filter((c) => c.runFlux).length === 1,
  },
  {
    field: "containers",
    message: "every container but the one with runFlux needs a name",
    cel: `self.containers.all(c, ${isMainCel} || ${isSet("c", "name")})`,
    holds: ({ containers }) => containers.length === 1 || containers.every((c) => c.runFlux || c.name),
  },
  {
    field: "containers",
    message: "a sidecar cannot have useEntrypoint; with noWrapEntrypoint it runs its image's own",
    cel: `self.containers.all(c, ${isMainCel} || !${isOn("c", "useEntrypoint")})`,
    holds: ({ containers }) =>
      containers.length === 1 || containers.every((c) => c.runFlux || !c.useEntrypoint),
  },
  uniqueNames("containers", `!${isOn("d", "runFlux")}`),
  uniqueNames("services", "true"),
  onMainContainer(
    "the Flux container takes command or commands.script, not both",
    `!(${isSet("c", "command")} && ${isSet("c", "commands.script")})`,
    ({ command, commands }) => !(command && commands?.script),
  ),
  {
    field: "launcherFlags",
    message: "launcherFlags cannot be used with launcher; put the options after your own mpirun",
    cel: `!${isSet("self", "launcherFlags")} || self.containers.all(c, !${isMainCel} || !${isOn("c", "launcher")})`,
    holds: ({ launcherFlags, containers }) => !launcherFlags || !containers[mainIndex(containers)]?.launcher,
  },
  {
    field: "gang.queue",
    message: "only volcano has queues",
    cel: `!${isSet("self", "gang.queue")} || self.gang.scheduler == 'volcano'`,
    holds: ({ gang }) => !gang?.queue || gang.scheduler === "volcano",
  },
  {
    field: "stallTimeoutSeconds",
    message:
      "stallTimeoutSeconds cannot be used with batch or interactive, whose work does not print to the log",
    cel: `!has(self.stallTimeoutSeconds) || (!self.interactive && self.containers.all(c, !${isMainCel} || !${isOn("c", "batch")}))`,
    holds: ({ stallTimeoutSeconds, interactive, containers }) =>
      !stallTimeoutSeconds || !(interactive || containers[mainIndex(containers)]?.batch),
  },
  {
    field: "network.hostNames",
    message: "network.hostNames cannot be used with interactive, whose pods are replaced one by one",
    cel: "!self.interactive || !self.?network.?hostNames.hasValue()",
    holds: ({ interactive, network }) => !interactive || !network?.hostNames,
  },
  ...runtimeNames.flatMap(rulesOfRuntime),
];

export const mutableFields = [
  "size",
  "suspend",
  "cleanup",
  "ttlSecondsAfterFinished",
  "startTimeoutSeconds",
  "nodeLoss",
];

const remedy = "cannot be changed; delete the MiniCluster and create it again";

/**
 * The rules that refuse an edit to any field outside `mutableFields`. Pods keep the configuration that they started
 * with, so such an edit would be silently ignored.
 */
export const editRules: Validation[] = [
  ...["image", "command"].map((field) => ({
    rule: `self.containers.map(c, ${orElse("c", field, "''")}) == oldSelf.containers.map(c, ${orElse("c", field, "''")})`,
    message: `containers[].${field} ${remedy}`,
    fieldPath: ".containers",
  })),
  ...Object.keys(specFields.shape)
    .filter((field) => !mutableFields.includes(field))
    .map((field) => immutable(field, `${field} ${remedy}`)),
  ...runtimeNames
    .filter((name) => !runtimeTraits[name].honours.includes("resize"))
    .map((name) => ({
      rule: `self.runtime != '${name}' || self.size == oldSelf.size`,
      message: `with runtime: ${name}, size ${remedy}`,
      fieldPath: ".size",
    })),
];
