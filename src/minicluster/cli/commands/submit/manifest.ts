import { basename } from "node:path";
import { InputError } from "../../../../terminal/errors.ts";
import { miniClusters } from "../../../api/minicluster.ts";
import { annotations, labels } from "../../../api/names.ts";
import type { Spec } from "../../../api/spec.ts";
import { merge } from "../../../plan/merge.ts";
import type { JobFlags } from "./flags.ts";

type Fields = Record<string, unknown>;

/** A MiniCluster as a user would write it. */
export interface Draft {
  apiVersion: string;
  kind: string;
  metadata: { name?: string; generateName?: string; namespace?: string };
  spec: Fields & { containers: (Fields & { runFlux?: boolean; commands?: Fields })[] };
}

/** What `submit` runs: a program with its arguments, or a script's text with its arguments. */
export interface Work {
  args: string[];
  script?: string;
  /** The shell text of the `pre` hook. */
  pre?: string;
}

/** A name for a job, from the file that it runs. An interpreter's script says more than the interpreter does. */
export function nameFor({ args }: Work, flags: JobFlags): string {
  const [program = "", first = ""] = args;
  const isInterpreter = /^(python[\d.]*|bash|sh|Rscript|julia|perl|torchrun)$/.test(basename(program));
  const file = flags.script ?? (isInterpreter && /^[^-].*\.\w+$/.test(first) ? first : program);
  const words = basename(file)
    .replace(/(?<=.)\.\w+$/, "")
    .toLowerCase()
    .slice(0, 30)
    .match(/[a-z0-9]+/g);
  return words?.join("-").replace(/^[^a-z]+/, "") || (flags.interactive ? "cluster" : "job");
}

/** The settings with which a container meets the restricted Pod Security level. */
export function restrictedContext(runAsUser: number, hasClaim: boolean): Fields {
  return {
    runAsUser,
    // A new volume belongs to root, unless the pod names a group for it.
    fsGroup: hasClaim ? runAsUser : undefined,
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
}

function resourcesOf({ cpus, memory, disk, gpus }: JobFlags): Fields | undefined {
  const limits = { cpu: cpus, memory, "ephemeral-storage": disk, "nvidia.com/gpu": gpus };
  return (cpus ?? memory ?? disk ?? gpus) ? { requests: limits, limits } : undefined;
}

function containerFields({ args, script, pre }: Work, flags: JobFlags): Fields {
  const claims = Object.entries(flags.claim ?? {}).map(([path, claimName], position, all) => [
    all.findIndex(([, name]) => name === claimName) === position ? claimName : `${claimName}-${position}`,
    { claimName, path },
  ]);
  return {
    image: flags.image,
    useEntrypoint: flags.entrypoint === false ? false : undefined,
    launcher: flags.launcher,
    args: args.length > 0 ? args : undefined,
    commands: (script ?? pre) && { pre, rawScript: script },
    workingDir: flags.workdir,
    environment: flags.env,
    resources: resourcesOf(flags),
    volumes: flags.claim && Object.fromEntries(claims),
    securityContext: flags.user && restrictedContext(flags.user, !!flags.claim),
  };
}

function specFields({ spec }: Draft, flags: JobFlags): Fields {
  const { pod } = spec as Pick<Spec, "pod">;
  const isNoLongerDefault = flags.runtime && pod?.annotations?.[annotations.defaultRuntime];
  return {
    runtime: flags.runtime,
    pod: isNoLongerDefault && { annotations: { [annotations.defaultRuntime]: "false" } },
    interactive: flags.interactive,
    size: flags.pods,
    maxSize: flags.maxPods,
    tasks: flags.tasks,
    timeLimitSeconds: flags.time,
    termination: flags.signal,
    retries: flags.retries,
    holdSeconds: flags.hold,
    after: flags.after,
    jobLabels: flags.queue && { [labels.queue]: flags.queue },
    flux: flags.view && { container: { image: flags.view, disable: flags.file ? false : undefined } },
  };
}

function runtimeFor(flags: JobFlags): string {
  const runtime = flags.runtime ?? ((flags.interactive ?? flags.view ?? flags.maxPods) ? "flux" : "plain");
  if (flags.launcher && runtime === "plain")
    throw new InputError("--launcher needs --runtime openmpi, mpich or flux, whichever the image has");
  return runtime;
}

/** The manifest that the flags change, if `-f` names none. */
export function newDraft(work: Work, flags: JobFlags): Draft {
  if (!flags.image) throw new InputError("name the container image with --image, or a manifest with -f");
  if (work.args.length === 0 && work.script === undefined && !flags.interactive)
    throw new InputError("name the program after --, or a script with --script");
  const runtime = runtimeFor(flags);
  const pods = flags.pods ?? 1;
  if (runtime !== "flux" && (flags.tasks ?? pods) < pods)
    throw new InputError(`--tasks ${flags.tasks} would leave some of the ${pods} pods with no task`);
  const name = nameFor(work, flags);
  return {
    apiVersion: miniClusters.apiVersion,
    kind: miniClusters.kind,
    metadata: flags.dryRun || flags.replace ? { name } : { generateName: `${name}-` },
    spec: {
      runtime,
      size: pods,
      tasks: flags.interactive && runtime === "flux" ? undefined : 0,
      flux: runtime === "flux" && !flags.view ? { container: { disable: true } } : undefined,
      // With this field, the cluster gets a working directory that `cp` and `--into` can write to.
      files: flags.interactive ? {} : undefined,
      pod:
        runtime === "plain" && !flags.runtime
          ? { annotations: { [annotations.defaultRuntime]: "true" } }
          : undefined,
      containers: [{ image: flags.image, useEntrypoint: true }],
    },
  };
}

/** The main container of a draft. */
function mainOf({ spec }: Draft): Draft["spec"]["containers"][number] {
  return spec.containers.find(({ runFlux }) => runFlux) ?? spec.containers[0]!;
}

/** A draft with some fields of its main container changed. */
export function withMain(draft: Draft, fields: Fields, main = mainOf(draft)): Draft {
  const { containers, ...spec } = draft.spec;
  const changed = containers.map((each) => (each === mainOf(draft) ? merge(main, fields) : each));
  return { ...draft, spec: { ...spec, containers: changed } };
}

/** A draft with the work and the settings that the command line gives. New work takes the place of any that it has. */
export function withFlags(draft: Draft, work: Work, flags: JobFlags): Draft {
  let main = mainOf(draft);
  if (work.args.length > 0 || work.script !== undefined) {
    const commands = main.commands && { ...main.commands, script: undefined, rawScript: undefined };
    main = { ...main, ...(flags.file && { command: undefined, args: undefined, commands }) };
  }
  const metadata = flags.name
    ? { ...draft.metadata, generateName: undefined, name: flags.name }
    : draft.metadata;
  return withMain(
    { ...draft, metadata, spec: merge(draft.spec, specFields(draft, flags)) },
    containerFields(work, flags),
    main,
  );
}
