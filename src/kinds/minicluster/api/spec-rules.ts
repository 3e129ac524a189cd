import { immutable, isOn, isSet, orElse, type Rule, type Validation } from "../../../schema/rules.ts";
import { type ContainerSpec, mainIndex } from "./container.ts";
import { type Spec, specFields } from "./spec.ts";

const isMain = `(size(self.containers) == 1 || ${isOn("c", "runFlux")})`;

function onMain(message: string, cel: string, holds: (main: ContainerSpec) => boolean): Rule<Spec> {
  return {
    field: "containers",
    message,
    cel: `self.containers.all(c, !${isMain} || ${cel})`,
    holds: ({ containers }) => containers.every((c, i) => i !== mainIndex(containers) || holds(c)),
  };
}

function underMpich({ field, message, cel, holds }: Rule<Spec>): Rule<Spec> {
  return {
    field,
    message: `with runtime: mpich, ${message}`,
    cel: `self.runtime != 'mpich' || (${cel})`,
    holds: (spec) => spec.runtime !== "mpich" || holds(spec),
  };
}

function needsFlux(field: string, cel: string, isUsed: (spec: Spec) => unknown): Rule<Spec> {
  return underMpich({
    field,
    message: `${field} cannot be honoured`,
    cel: `!(${cel})`,
    holds: (spec) => !isUsed(spec),
  });
}

function uniqueNames(field: "containers" | "services", named: string): Rule<Spec> {
  const twins = `self.${field}.filter(d, ${named} && has(d.name) && has(c.name) && d.name == c.name)`;
  return {
    field,
    message: `the names in ${field} must differ`,
    cel: `!has(self.${field}) || self.${field}.all(c, size(${twins}) <= 1)`,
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
    cel: `self.containers.exists_one(c, ${isMain})`,
    holds: ({ containers }) => containers.length === 1 || containers.filter((c) => c.runFlux).length === 1,
  },
  {
    field: "containers",
    message: "every container but the one with runFlux needs a name",
    cel: `self.containers.all(c, ${isMain} || ${isSet("c", "name")})`,
    holds: ({ containers }) => containers.length === 1 || containers.every((c) => c.runFlux || c.name),
  },
  uniqueNames("containers", `!${isOn("d", "runFlux")}`),
  uniqueNames("services", "true"),
  onMain(
    "the Flux container takes command or commands.script, not both",
    `!(${isSet("c", "command")} && ${isSet("c", "commands.script")})`,
    ({ command, commands }) => !(command && commands?.script),
  ),
  {
    field: "gang.queue",
    message: "only volcano has queues",
    cel: `!${isSet("self", "gang.queue")} || self.gang.scheduler == 'volcano'`,
    holds: ({ gang }) => !gang?.queue || gang.scheduler === "volcano",
  },
  needsFlux("flux", "has(self.flux)", (spec) => spec.flux),
  needsFlux("interactive", "self.interactive", (spec) => spec.interactive),
  needsFlux("archive", isSet("self", "archive.path"), (spec) => spec.archive?.path),
  needsFlux("minSize", `${orElse("self", "minSize", "0")} > 0`, (spec) => spec.minSize),
  needsFlux("maxSize", `${orElse("self", "maxSize", "0")} > 0`, (spec) => spec.maxSize),
  underMpich({
    field: "tasks",
    message: "tasks must be at least size, or 0 for one per pod",
    cel: "self.tasks == 0 || self.tasks >= self.size",
    holds: ({ tasks, size }) => tasks === 0 || tasks >= size,
  }),
  underMpich(
    onMain(
      "batch and launcher cannot be honoured",
      `!(${isOn("c", "batch")} || ${isOn("c", "launcher")})`,
      ({ batch, launcher }) => !batch && !launcher,
    ),
  ),
  underMpich(
    onMain(
      "command or commands.script is required",
      `${isSet("c", "command")} || ${isSet("c", "commands.script")}`,
      ({ command, commands }) => !!(command || commands?.script),
    ),
  ),
];

export const mutableFields = ["size", "suspend", "cleanup", "ttlSecondsAfterFinished", "startTimeoutSeconds"];

const remedy = "cannot be changed; delete the MiniCluster and create it again";

/** Pods keep the configuration that they started with, so any other edit would be silently ignored. */
export const editRules: Validation[] = [
  ...["image", "command"].map((field) => ({
    rule: `self.containers.map(c, ${orElse("c", field, "''")}) == oldSelf.containers.map(c, ${orElse("c", field, "''")})`,
    message: `containers[].${field} ${remedy}`,
    fieldPath: ".containers",
  })),
  ...Object.keys(specFields.shape)
    .filter((field) => !mutableFields.includes(field))
    .map((field) => immutable(field, `${field} ${remedy}`)),
  {
    rule: "self.runtime != 'mpich' || self.size == oldSelf.size",
    message: `with runtime: mpich, size ${remedy}`,
    fieldPath: ".size",
  },
];
