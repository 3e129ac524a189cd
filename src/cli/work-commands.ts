import { type Command, Option } from "commander";
import { defaultKeepSeconds } from "../minicluster/api/files.ts";
import { lazy } from "./lazy.ts";
import {
  clusterDomain,
  output,
  repeated,
  seconds,
  wholeNumber,
  withConnectionOptions,
  withControllerOptions,
} from "./options.ts";
import { withJobOptions } from "./submit/flags.ts";

const files = ["<file...>", "manifests: files, folders, or - for standard input"] as const;
const target = ["<name>", "as NAME, or as KIND/NAME, such as call/backup"] as const;
const cluster = ["<name>", "a MiniCluster"] as const;
const rank = ["--rank <index>", "the pod, counting from 0, if not the lead", wholeNumber(0)] as const;
const to = ["--to <folder>", "where the results go, if not here"] as const;
const overwrite = [
  "--overwrite",
  "let an upload replace newer files, and a download those that differ",
] as const;
const label = ["--label", "begin each line with its task's number"] as const;
const verbose = ["-v, --verbose", "also show the routine messages of Flux's brokers"] as const;

const submitExamples = `
Examples:
  muster submit --image python:3.13 --upload fit.py --download fit.csv -- python fit.py
  muster submit --runtime openmpi --image my/lammps -N 4 --upload in.lj --download 'dump.*' -- lmp -in in.lj
  muster submit --image my/solver --matrix MESH=coarse,fine -- bash -c 'solve $MESH'
  muster submit --interactive --image my/flux -N 4 --name box
  muster submit --into box --tasks 8 --script job.sh`;

function withRunOptions(command: Command): Command {
  command
    .optionsGroup("Files:")
    .option("--upload <path>", "put this file or folder in every pod first; may be repeated", repeated)
    .option("--download <pattern>", "take these files from every pod afterwards; may be repeated", repeated)
    .option(...to)
    .option(...overwrite)
    .option(
      "--keep <time>",
      `how long the pods wait for the download; ${defaultKeepSeconds / 60} minutes, if not given`,
      seconds,
    )
    .optionsGroup("Following it:")
    .addOption(
      new Option("-d, --detach", "print its name and return, once any upload is done").conflicts([
        "rm",
        "to",
      ]),
    )
    .option("--replace", "first delete an earlier run of the same name")
    .option("--rm", "delete the work, and whatever else was created, at the end")
    .option("--timeout <seconds>", "stop waiting after this long", wholeNumber(1))
    .option(...label)
    .option(...verbose)
    .optionsGroup("Options:");
  return withControllerOptions(withConnectionOptions(command));
}

function addRunCommands(program: Command): void {
  program.commandsGroup("Run work:");
  withRunOptions(withJobOptions(program.command("submit")))
    .description("run a program on a cluster of pods, with no manifest, and exit with its exit code")
    .usage("--image IMAGE [options] -- PROGRAM [ARGUMENT...]")
    .argument("[program...]", "the program and its arguments, after --; they reach it exactly as given")
    .addHelpText("after", submitExamples)
    .showHelpAfterError(
      "Put the program and its own options after --. `muster submit --help` lists the flags.",
    )
    .action(
      lazy(
        () => import("./submit.ts"),
        ({ submit }) => submit,
      ),
    );
  withRunOptions(program.command("run"))
    .description("apply manifests, show progress and output, and exit with the work's exit code")
    .argument(...files)
    .action(
      lazy(
        () => import("./run.ts"),
        ({ run }) => run,
      ),
    );
}

function addWatchCommands(program: Command): void {
  program.commandsGroup("Look at it:");
  withConnectionOptions(program.command("status"))
    .description("list the work, or show one object, rank by rank or job by job")
    .argument("[name]", target[1])
    .option("-A, --all-namespaces", "list every namespace")
    .option("-w, --watch", "keep showing changes")
    .addOption(output().choices(["json", "yaml", "wide"]))
    .action(
      lazy(
        () => import("./status.ts"),
        ({ status }) => status,
      ),
    );
  withConnectionOptions(program.command("logs"))
    .description("print the work's output, or the log of another rank or container")
    .argument(...target)
    .option("-f, --follow", "keep printing until it ends")
    .option("--task <number>", "only this task's output", wholeNumber(0))
    .option(...label)
    .option("--job <id>", "the output of this Flux job, in a standing cluster")
    .option(...rank)
    .option("-c, --container <name>", "a sidecar or init container")
    .option("--tail <lines>", "only the last lines", wholeNumber(0))
    .option(...verbose)
    .action(
      lazy(
        () => import("./logs.ts"),
        ({ logs }) => logs,
      ),
    );
  withConnectionOptions(program.command("report"))
    .description("print a Scenario's steps, times, outcomes and outputs; html has a timeline and plots")
    .argument("<name>", "a Scenario")
    .addOption(output().choices(["table", "json", "csv", "junit", "html"]).default("table"))
    .action(
      lazy(
        () => import("./report.ts"),
        ({ report }) => report,
      ),
    );
  withConnectionOptions(program.command("shell"))
    .description("open a shell, or run a command, in a pod, as the hooks left it")
    .argument(...cluster)
    .argument("[command...]", "the command, after --")
    .showHelpAfterError("Put the command and its own options after --.")
    .option(...rank)
    .action(
      lazy(
        () => import("./shell.ts"),
        ({ shell }) => shell,
      ),
    );
  withConnectionOptions(program.command("cp"))
    .description("copy files to or from the pods of a running MiniCluster")
    .usage("[options] PATH... NAME:[PATH]  or  NAME:PATH PATH")
    .argument("<path...>", "a pod's side is NAME:PATH, in its working directory unless PATH is absolute")
    .addOption(new Option("-r, --recursive").hideHelp())
    .option(rank[0], "only this pod, counting from 0, and not all", rank[2])
    .option(...overwrite)
    .action(
      lazy(
        () => import("./cp.ts"),
        ({ cp }) => cp,
      ),
    );
  withConnectionOptions(program.command("fetch"))
    .description("download the results of work that was started with --download, once it has ended")
    .argument(...cluster)
    .argument("[pattern...]", "take only these files for now, and leave the pods waiting")
    .option(...to)
    .option(...overwrite)
    .action(
      lazy(
        () => import("./fetch.ts"),
        ({ fetch }) => fetch,
      ),
    );
}

function addChangeCommands(program: Command): void {
  const load = (): Promise<typeof import("./change.ts")> => import("./change.ts");
  program.commandsGroup("Change it:");
  withConnectionOptions(program.command("delete"))
    .description("stop work and delete it, with its logs and the files in its pods")
    .argument("<name...>", target[1])
    .option("--job <id>", "cancel only this Flux job, in a standing cluster")
    .option("-d, --detach", "do not wait for its pods to stop")
    .action(
      lazy(
        () => import("./delete.ts"),
        ({ remove }) => remove,
      ),
    );
  withConnectionOptions(program.command("suspend"))
    .description(
      "remove a MiniCluster's pods, or pause a Call, a Scenario or a repeating Batch, until it is resumed",
    )
    .argument(...target)
    .action(lazy(load, ({ suspend }) => suspend));
  withConnectionOptions(program.command("resume"))
    .description(
      "start suspended work again, run what a failed Scenario lacks, or give work the upload that it waits for",
    )
    .argument(...target)
    .option("--upload <path>", "the files that it was started with; may be repeated", repeated)
    .option(...overwrite)
    .action(lazy(load, ({ resume }) => resume));
  withConnectionOptions(program.command("trigger"))
    .description("start a run of a repeating Call or Batch now, and exit with its exit code")
    .argument(...target)
    .option("-d, --detach", "print the run's name and return")
    .action(
      lazy(
        () => import("./trigger.ts"),
        ({ trigger }) => trigger,
      ),
    );
  withConnectionOptions(program.command("scale"))
    .description("change the number of pods of a Flux cluster")
    .argument(...cluster)
    .argument("[pods]", "how many", wholeNumber(1, 10_000))
    .option("--replicas <pods>", "the same, as kubectl spells it", wholeNumber(1, 10_000))
    .action(lazy(load, ({ scale }) => scale));
}

function addManifestCommands(program: Command): void {
  program.commandsGroup("Manifests, without a cluster:");
  program
    .command("validate")
    .description("check manifests")
    .argument(...files)
    .action(
      lazy(
        () => import("./validate.ts"),
        ({ validate }) => validate,
      ),
    );
  program
    .command("render")
    .description("print the objects that a manifest would be given")
    .argument(...files)
    .option("-n, --namespace <name>", "the namespace, where the manifest has none")
    .addOption(clusterDomain())
    .addOption(output().default("yaml"))
    .action(
      lazy(
        () => import("./render.ts"),
        ({ render }) => render,
      ),
    );
  program
    .command("convert")
    .description("print v1alpha1 MiniClusters as v1alpha2, and name what has no equivalent")
    .argument(...files)
    .addOption(output().default("yaml"))
    .action(
      lazy(
        () => import("./convert.ts"),
        ({ convert }) => convert,
      ),
    );
}

export function addWorkCommands(program: Command): void {
  addRunCommands(program);
  addWatchCommands(program);
  addChangeCommands(program);
  addManifestCommands(program);
}
