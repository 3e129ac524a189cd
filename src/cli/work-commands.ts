import { type Command, Option } from "commander";
import type { Registry, Section } from "../commands.ts";
import { lazy } from "../commands.ts";
import { kinds, sweeper } from "../kinds.ts";
import {
  filesArgument,
  output,
  overwriteOption,
  rankOption,
  repeated,
  wholeNumber,
  withConnectionOptions,
} from "../terminal/options.ts";
import { addWorkspaceCommands, toOption, withFileOptions } from "../workspace/cli/commands.ts";
import { pastTime, selectorOption, timeAgo } from "./listing/options.ts";
import { noteCommandLine } from "./note-command.ts";
import { clusterDomain, withControllerOptions } from "./options.ts";

const target = ["<name>", "as NAME, as KIND/NAME, such as call/backup, or as the id from sbatch"] as const;
const label = ["--label", "begin each line with its task's number"] as const;
const verbose = ["-v, --verbose", "also show the routine messages of Flux's brokers"] as const;

function withRunOptions(command: Command): Command {
  withFileOptions(command)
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
  return noteCommandLine(withControllerOptions(withConnectionOptions(command)));
}

const action: Registry["action"] =
  (load, pick) =>
  async (...args) => {
    const [{ services }, module] = await Promise.all([import("./services.ts"), load()]);
    return pick(module)(services, ...args);
  };

/** Adds the kinds' own commands to a section of the help. Those of the first kind in the list come last. */
function addKindsCommands(program: Command, section: Section): void {
  const registry = { program, sweeper, withRunOptions, action };
  for (const { commands } of kinds.toReversed()) commands?.sections?.[section]?.(registry);
}

function addRunCommands(program: Command): void {
  program.commandsGroup("Run work:");
  addKindsCommands(program, "run");
  withRunOptions(program.command("run"))
    .description("apply manifests, show progress and output, and exit with the work's exit code")
    .argument(...filesArgument)
    .action(
      lazy(
        () => import("./run.ts"),
        ({ run }) => run,
      ),
    );
}

function addInspectCommands(program: Command): void {
  program.commandsGroup("Look at it:");
  withConnectionOptions(program.command("status"))
    .description("list the work, or show one object, rank by rank or job by job")
    .argument("[name]", target[1])
    .option("-A, --all-namespaces", "list every namespace")
    .option("--failed", "only work that has failed, also below a parent that has not")
    .option("--waiting", "only work that waits; with --failed, work that is either")
    .option("--since <time>", "leave out work that ended before then: 12h, 7d, 18:00 or 2026-03-01", (text) =>
      pastTime(text),
    )
    .addOption(selectorOption("only work with these labels, such as team=cfd, and its children"))
    .option("--children", "give every child a row, and not only a few that have failed or wait")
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
    .option("--job <id>", "the output of this job, in a standing cluster")
    .option(...rankOption)
    .option("-c, --container <name>", "a sidecar or init container")
    .option("--tail <lines>", "only the last lines", wholeNumber(0))
    .option(...verbose)
    .action(
      lazy(
        () => import("./logs.ts"),
        ({ logs }) => logs,
      ),
    );
  withConnectionOptions(program.command("fetch"))
    .description("download the results of a job, a sweep or a Scenario, once it has ended")
    .argument(...target)
    .argument("[pattern...]", "take these files, and not those of its --download")
    .option(...toOption)
    .option(...overwriteOption)
    .action(
      lazy(
        () => import("./fetch.ts"),
        ({ fetch }) => fetch,
      ),
    );
  withConnectionOptions(program.command("report"))
    .description("print the work's outcome, times, usage and outputs; html has a timeline and plots")
    .argument(...target)
    .addOption(output().choices(["table", "json", "csv", "junit", "html"]).default("table"))
    .action(
      lazy(
        () => import("./report.ts"),
        ({ report }) => report,
      ),
    );
  addKindsCommands(program, "inspect");
  addWorkspaceCommands({ program, sweeper, withRunOptions, action });
}

function addChangeCommands(program: Command): void {
  const load = (): Promise<typeof import("./suspend.ts")> => import("./suspend.ts");
  program.commandsGroup("Change it:");
  withConnectionOptions(program.command("delete"))
    .description("stop work and delete it, with its logs and its temporary workspace")
    .argument("[name...]", `${target[1]}; or choose the work with the filters below`)
    .option("--ended", "all work that has ended")
    .option("--failed", "all work that has failed")
    .option(
      "--older-than <duration>",
      "all work that ended longer ago than this, such as 12h or 7d",
      (text) => timeAgo(text),
    )
    .addOption(selectorOption("all work with these labels; with no other filter, also work that runs"))
    .option("--dry-run", "list what would be deleted, and delete nothing")
    .option("-y, --yes", "do not ask first; a filter needs this where there is no terminal")
    .addOption(new Option("--job <id>", "cancel only this job, in a standing cluster").conflicts("dryRun"))
    .option("--force", "also if it has results that nobody has fetched")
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
    .option(
      "--upload <path>",
      "the files that it was started with, or mended ones; may be repeated",
      repeated,
    )
    .option("--script <file>", "a mended script for the jobs of a sweep")
    .option("-d, --detach", "do not follow a Scenario to its end")
    .option(...toOption)
    .option(...overwriteOption)
    .option("--no-stdin", "do not send again the standard input that it was started with")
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
  addKindsCommands(program, "change");
}

function addManifestCommands(program: Command): void {
  program.commandsGroup("Manifests, without a cluster:");
  program
    .command("validate")
    .description("check manifests")
    .argument(...filesArgument)
    .action(
      lazy(
        () => import("./validate.ts"),
        ({ validate }) => validate,
      ),
    );
  program
    .command("render")
    .description("print the objects that a manifest would be given")
    .argument(...filesArgument)
    .option("-n, --namespace <name>", "the namespace, where the manifest has none")
    .addOption(clusterDomain())
    .addOption(output().default("yaml"))
    .action(
      lazy(
        () => import("./render.ts"),
        ({ render }) => render,
      ),
    );
  addKindsCommands(program, "manifests");
}

export function addWorkCommands(program: Command): void {
  addRunCommands(program);
  addInspectCommands(program);
  addChangeCommands(program);
  addManifestCommands(program);
}
