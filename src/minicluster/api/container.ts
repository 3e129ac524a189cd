import type * as k8s from "@kubernetes/client-node";
import * as z from "zod";
import { coreType } from "../../schema/core.ts";
import { dnsLabel, emptyOr, flag, int32, int64, offByDefault, text, textMap } from "../../schema/fields.ts";
import { isOn, isSet, type Rule, withRules } from "../../schema/rules.ts";
import type { VolumeSpec } from "../../schema/volume.ts";
import { type volume, volumeSources, volumes } from "../../schema/volume.ts";

export type SecurityContext = k8s.V1SecurityContext & {
  addCapabilities?: string[];
  fsGroup?: number;
  supplementalGroups?: number[];
};

export const resources = coreType<k8s.V1ResourceRequirements>("ResourceRequirements").optional();

export const securityContext = coreType<SecurityContext>("SecurityContext", {
  addCapabilities: z.array(z.string()).optional(),
  fsGroup: int64(0).optional(),
  supplementalGroups: z.array(int64(0)).optional(),
})
  .optional()
  .describe(
    "Also takes `addCapabilities`, which joins `capabilities.add`, and `fsGroup` and `supplementalGroups`, which apply to the pod.",
  );

const commands = z.strictObject({
  init: text("Shell, run first on every pod. What it sets can be used in `command`."),
  pre: text("Shell, run on every pod once Flux's files are in place."),
  brokerPre: text("Shell, run on the lead after `pre`."),
  workerPre: text("Shell, run on the workers after `pre`."),
  servicePre: text("Shell, run in a sidecar before it waits for Flux's socket."),
  post: text("Shell, run on every pod after the work. On the lead, `$?` starts as the work's exit code."),
  prefix: text("Words put before the lead's program."),
  script: text("A bash script to run in place of `command`. Write `\\$NAME` for a variable of the task."),
  rawScript: text(
    "A script to run as it is written, with its `#!` line honoured. It is bash if it has none.",
  ),
});

const fields = z.strictObject({
  name: emptyOr(dnsLabel, "lower-case letters, digits and dashes", 63).describe(
    "Required, except on the Flux container, which takes the MiniCluster's name.",
  ),
  image: z
    .string()
    .default("ghcr.io/rse-ops/accounting:app-latest")
    .describe("It needs `/bin/bash`, unless it runs its own entrypoint."),
  imagePullPolicy: z
    .enum(["", "Always", "IfNotPresent", "Never"])
    .optional()
    .describe("`IfNotPresent` if unset."),
  pullAlways: offByDefault("Wins over `imagePullPolicy`."),
  imagePullSecret: text("A pull secret, added to the pod."),
  runFlux: flag("Marks the container that runs the work. A lone container always does."),
  command: text("On the Flux container, a program and its arguments. On any other, a shell line."),
  args: z
    .array(z.string())
    .optional()
    .describe(
      "A program and its arguments, exactly as written. With `commands.rawScript`, that script's arguments.",
    ),
  launcher: flag(
    "Runs `command` once, in the lead, to submit Flux jobs or run `mpirun` by itself. Under `torch`, runs it once in each pod.",
  ),
  batch: flag("Submits each line of `command` as a job, within one batch job."),
  batchRaw: flag("With `batch`: `command` is the batch script itself."),
  logs: text("Where batch jobs write their output, exported as `FLUX_OUTPUT_DIR`. `/tmp/fluxout` if unset."),
  workingDir: text("The working directory. `.` is the image's own, whatever that is."),
  environment: textMap("Environment variables."),
  secrets: z
    .record(
      z.string(),
      z.strictObject({ name: z.string().describe("The Secret."), key: z.string().describe("Its key.") }),
    )
    .optional()
    .describe("Environment variables taken from Secrets."),
  ports: z
    .array(int32(1, 65535))
    .optional()
    .describe("TCP ports. A sidecar's also get a Service of its name."),
  noWrapEntrypoint: flag("Lets a sidecar run its image's entrypoint, without `command` or hooks."),
  useEntrypoint: flag(
    "On the Flux container only: the image's ENTRYPOINT runs first, as under `docker run`, and must run its arguments.",
  ),
  resources: resources.describe("CPU and GPU limits also set what Flux may schedule on each pod."),
  securityContext,
  lifeCycle: z
    .strictObject({
      postStartExec: text("A shell line, run when the container starts."),
      preStopExec: text("A shell line, run before the container is stopped."),
    })
    .optional()
    .describe("Kubernetes lifecycle hooks."),
  commands: commands.optional().describe("Hooks, which share one bash process."),
  volumes: volumes.describe("Volumes by name. The containers after this one mount them too."),
  existingVolumes: volumes.meta({ title: "volumes", description: "A former name of `volumes`." }),
});

export type ContainerSpec = z.output<typeof fields>;

/** Whether a container's work is given in a field that is taken exactly as written. */
export function hasExactWork({ args, commands }: ContainerSpec): boolean {
  return !!(args?.length || commands?.rawScript);
}

/** The same in CEL, for the container with this name. */
export function hasExactWorkCel(name: string): string {
  return `((has(${name}.args) && size(${name}.args) > 0) || ${isSet(name, "commands.rawScript")})`;
}

const exactWorkRule: Rule<ContainerSpec> = {
  field: "",
  message: "args and commands.rawScript cannot be used with command, commands.script or batch",
  cel: `!${hasExactWorkCel("self")} || !(${isSet("self", "command")} || ${isSet("self", "commands.script")} || ${isOn("self", "batch")})`,
  holds: (c) => !hasExactWork(c) || !(c.command || c.commands?.script || c.batch),
};

export const container = withRules(fields, [
  exactWorkRule,
  {
    field: "batch",
    message: "batch and launcher exclude each other",
    cel: `!(${isOn("self", "batch")} && ${isOn("self", "launcher")})`,
    holds: ({ batch, launcher }) => !(batch && launcher),
  },
  {
    field: "batchRaw",
    message: "batchRaw needs batch: true",
    cel: `!${isOn("self", "batchRaw")} || ${isOn("self", "batch")}`,
    holds: ({ batch, batchRaw }) => !batchRaw || !!batch,
  },
]);

export const service = withRules(fields, [
  exactWorkRule,
  {
    field: "name",
    message: "a service needs a name",
    cel: isSet("self", "name"),
    holds: ({ name }) => !!name,
  },
  {
    field: "useEntrypoint",
    message:
      "a service cannot have useEntrypoint; with noWrapEntrypoint, or no command, it runs its image's own",
    cel: `!${isOn("self", "useEntrypoint")}`,
    holds: ({ useEntrypoint }) => !useEntrypoint,
  },
  ...(["pre", "brokerPre", "workerPre"] as const).map((hook) => ({
    field: `commands.${hook}`,
    message: `a service runs no ${hook} hook; put it in command`,
    cel: `!${isSet("self", `commands.${hook}`)}`,
    holds: ({ commands }: ContainerSpec) => !commands?.[hook],
  })),
]);

/** The position in `containers` of the main container, which runs the work. It has `runFlux`, or is the only one. */
export function mainIndex(containers: ContainerSpec[]): number {
  return Math.max(
    0,
    containers.findIndex(({ runFlux }) => runFlux),
  );
}

/** A container's volumes, sorted by name. An entry in `volumes` wins over one of that name in `existingVolumes`. */
export function volumesOf({ existingVolumes, volumes }: ContainerSpec): [string, z.output<typeof volume>][] {
  return Object.entries({ ...existingVolumes, ...volumes }).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Whether a container has work to run: a command, a script, or a hook that assigns `command`. */
export function hasWork(container: ContainerSpec): boolean {
  const { command, commands } = container;
  return (
    hasExactWork(container) ||
    !!(command?.trim() || commands?.script) ||
    /(^|[\s;])command=/.test(`${commands?.pre} ${commands?.brokerPre}`)
  );
}

/** For each key, the first volume in any container or service that names a source. Other volumes of that key share it. */
export function sourcedVolumes({
  containers,
  services = [],
}: {
  containers: ContainerSpec[];
  services?: ContainerSpec[];
}): Map<string, VolumeSpec> {
  const all = [...containers, ...services].flatMap(volumesOf);
  return new Map(all.filter(([, volume]) => volumeSources.some((name) => volume[name])).reverse());
}
