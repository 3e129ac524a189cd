import { Option } from "commander";
import { type Commands, lazy, type Registry } from "../../../commands.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import {
  filesArgument,
  output,
  overwriteOption,
  rankOption,
  wholeNumber,
  withConnectionOptions,
} from "../../../terminal/options.ts";
import { workspaceAnnotations } from "../../../workspace/api/names.ts";
import { withStorageOptions } from "../../../workspace/cli/commands.ts";
import type { StoredMiniCluster } from "../../api/minicluster.ts";
import type { Spec } from "../../api/spec.ts";
import { addSbatchCommand } from "./sbatch/command.ts";
import { options as sbatchOptions } from "./sbatch/options.ts";
import { withJobOptions } from "./submit/flags.ts";

const cluster = ["<name>", "a MiniCluster"] as const;

const submitExamples = `
Examples:
  muster submit --image python:3.13 --upload fit.py --download fit.csv -- python fit.py
  muster submit --runtime openmpi --image my/lammps -N 4 --upload in.lj --download 'dump.*' -- lmp -in in.lj
  muster submit -d --name cases --image my/solver --matrix I=1..20 --upload . --download 'out/*' --script case.sh
  muster submit --interactive --image my/flux -N 4 --name box
  muster submit --into box --tasks 8 --script job.sh`;

/** The line to add to an error about a flag that `submit` lacks, if it is one of Slurm's. */
function slurmAdvice(error: string): string {
  const [, flag] = /unknown option '(--[^=']+|-\w)/.exec(error) ?? [];
  const isSlurms = Object.entries(sbatchOptions).some(([name, { letter, aliases = [] }]) =>
    [`-${letter}`, ...[name, ...aliases].map((each) => `--${each}`)].includes(flag ?? ""),
  );
  return isSlurms ? `${flag} is Slurm's; \`muster sbatch\` takes it, and runs a job script as it is.\n` : "";
}

function addRunCommands(registry: Registry): void {
  const { program, sweeper, withRunOptions, action } = registry;
  withRunOptions(withJobOptions(program.command("submit"), sweeper))
    .description("run a program on a cluster of pods, with no manifest, and exit with its exit code")
    .usage("--image IMAGE [options] -- PROGRAM [ARGUMENT...]")
    .argument("[program...]", "the program and its arguments, after --; they reach it exactly as given")
    .addHelpText("after", submitExamples)
    .showHelpAfterError(
      "Put the program and its own options after --. `muster submit --help` lists the flags.",
    )
    .configureOutput({ outputError: (text, write) => write(text + slurmAdvice(text)) })
    .action(
      action(
        () => import("./submit.ts"),
        ({ submit }) => submit,
      ),
    );
  addSbatchCommand(registry);
}

function addTaskCommands({ program, action }: Registry): void {
  withConnectionOptions(program.command("top"))
    .description("show each task's state, CPU, memory and last output, and mark those that differ")
    .argument(...cluster)
    .option("--once", "print once, even on a terminal")
    .option("--all", "print once, with a row for each task however many there are")
    .addOption(output())
    .action(
      action(
        () => import("./top.ts"),
        ({ top }) => top,
      ),
    );
  withConnectionOptions(program.command("stacks"))
    .description("show where each task is, with like stacks grouped")
    .argument(...cluster)
    .option("--all", "show every group, however many there are")
    .addOption(output())
    .action(
      action(
        () => import("./stacks.ts"),
        ({ stacks }) => stacks,
      ),
    );
}

function addInspectCommands(registry: Registry): void {
  const { program, action } = registry;
  addTaskCommands(registry);
  withConnectionOptions(program.command("shell"))
    .description("open a shell, or run a command, in a pod, as the hooks left it")
    .argument(...cluster)
    .argument("[command...]", "the command, after --")
    .showHelpAfterError("Put the command and its own options after --.")
    .option(...rankOption)
    .addOption(
      new Option("--task <number>", "the pod in which this task runs, or last ran")
        .argParser(wholeNumber(0))
        .conflicts("rank"),
    )
    .action(
      action(
        () => import("./shell.ts"),
        ({ shell }) => shell,
      ),
    );
  withConnectionOptions(program.command("forward"))
    .description("reach a pod's ports, such as TensorBoard's, from this machine, until the work ends")
    .argument(...cluster)
    .argument("<port...>", "PORT, LOCAL:REMOTE, or :REMOTE for any free local port")
    .option(...rankOption)
    .action(
      action(
        () => import("./forward.ts"),
        ({ forward }) => forward,
      ),
    );
  withStorageOptions(withConnectionOptions(program.command("cp")))
    .description("copy files to or from a workspace, or the pods of a running MiniCluster")
    .usage("[options] PATH... NAME:[PATH]  or  NAME:PATH PATH")
    .argument(
      "<path...>",
      "a workspace's side is workspace/NAME:PATH, and a pod's is NAME:PATH, in its working directory",
    )
    .option("--image <image>", "for a new workspace, an image for its pod; any that has /bin/sh will do")
    .addOption(new Option("-r, --recursive").hideHelp())
    .option(rankOption[0], "only this pod, counting from 0, and not all", rankOption[2])
    .option(...overwriteOption)
    .action(
      action(
        () => import("./cp.ts"),
        ({ cp }) => cp,
      ),
    );
}

function addChangeCommands({ program, action }: Registry): void {
  withConnectionOptions(program.command("scale"))
    .description("change the number of pods of a Flux cluster")
    .argument(...cluster)
    .argument("[pods]", "how many", wholeNumber(1, 10_000))
    .option("--replicas <pods>", "the same, as kubectl spells it", wholeNumber(1, 10_000))
    .action(
      action(
        () => import("./scale.ts"),
        ({ scale }) => scale,
      ),
    );
  withConnectionOptions(program.command("release"))
    .description("let the held pods of failed work go, and keep its status and log")
    .argument(...cluster)
    .action(
      action(
        () => import("./release.ts"),
        ({ release }) => release,
      ),
    );
}

function addManifestCommands({ program }: Registry): void {
  program
    .command("convert")
    .description(
      "print MPIJobs, PyTorchJobs and v1alpha1 MiniClusters as MiniClusters, and name what has no equivalent",
    )
    .argument(...filesArgument)
    .addOption(output().default("yaml"))
    .action(
      lazy(
        () => import("./convert.ts"),
        ({ convert }) => convert,
      ),
    );
}

const loadSuspend = (): Promise<typeof import("./suspend.ts")> => import("./suspend.ts");

export const miniClusterCommands: Commands<StoredMiniCluster> = {
  sections: {
    run: addRunCommands,
    inspect: addInspectCommands,
    change: addChangeCommands,
    manifests: addManifestCommands,
  },
  takeFiles: lazy(
    () => import("./take-files.ts"),
    ({ takeFiles }) => takeFiles,
  ),
  fetch: lazy(
    () => import("./fetch.ts"),
    ({ fetch }) => fetch,
  ),
  runAnnotations: lazy(
    () => import("../expect-reader.ts"),
    ({ expectReader }) => expectReader,
  ),
  predecessorsOf: ({ spec }) =>
    ((spec as Partial<Spec> | undefined)?.after ?? []).map((each) => ({ kind: "MiniCluster", ...each })),
  keepsResults: ({ spec, metadata }: KubeObject & { spec?: Partial<Spec> }) =>
    !!spec?.transfer?.download && !spec.workspace && !metadata.annotations?.[workspaceAnnotations.fetched],
  beforeSuspend: lazy(loadSuspend, ({ beforeSuspend }) => beforeSuspend),
  refuseToDiscard: lazy(
    () => import("../files/waiting.ts"),
    ({ refuseToDiscard }) => refuseToDiscard,
  ),
  afterSuspend: lazy(loadSuspend, ({ afterSuspend }) => afterSuspend),
  untilStopped: lazy(loadSuspend, ({ untilStopped }) => untilStopped),
  resume: lazy(loadSuspend, ({ resume }) => resume),
  async cancelJob(client, cluster, id) {
    const { openJobQueue } = await import("../standing/open.ts");
    await (await openJobQueue(client, cluster)).cancel(id);
  },
};
