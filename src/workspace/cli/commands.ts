import { type Command, InvalidArgumentError } from "commander";
import type { Registry } from "../../commands.ts";
import {
  byteAmount,
  overwriteOption,
  repeated,
  seconds,
  withConnectionOptions,
} from "../../terminal/options.ts";
import {
  defaultCheckpointSeconds,
  defaultClaimSize,
  longestWorkspaceName,
  noClass,
  workspaceNamePattern,
} from "../api/spec.ts";

export const toOption = ["--to <folder>", "where the results go, if not here"] as const;

function workspaceName(text: string): string {
  if (workspaceNamePattern.test(text) && text.length <= longestWorkspaceName) return text;
  throw new InvalidArgumentError(
    `A workspace's name is up to ${longestWorkspaceName} lower-case letters, digits and dashes.`,
  );
}

export function withStorageOptions(command: Command): Command {
  return command
    .option(
      "--workspace-size <size>",
      `the claim of a new workspace; ${defaultClaimSize} and room for the upload, if not given`,
      byteAmount,
    )
    .option(
      "--workspace-class <name>",
      `its StorageClass, or ${noClass} for its pod's own disk; the default class, if not given`,
    );
}

export function withFileOptions(command: Command): Command {
  command
    .optionsGroup("Files:")
    .option("--upload <path>", "put this file or folder in every pod first; may be repeated", repeated)
    .option("--download <pattern>", "take these files from every pod afterwards; may be repeated", repeated)
    .option(...toOption)
    .option(...overwriteOption)
    .option(
      "--workspace <name>",
      "start with the files of this lasting workspace, and store changes there",
      workspaceName,
    )
    .option(
      "--checkpoint <time>",
      `how often the results so far are stored; ${defaultCheckpointSeconds / 60} minutes, if not given`,
      seconds,
    )
    .option("--keep <time>", "discard results that have waited this long; never, if not given", seconds);
  return withStorageOptions(command);
}

export function addWorkspaceCommands({ program, action }: Registry): void {
  const load = (): Promise<typeof import("./manage.ts")> => import("./manage.ts");
  const group = program
    .command("workspace")
    .description("list, look into or delete workspaces: folders in the cluster that outlive jobs");
  // As with kubectl, the namespace may come before the subcommand too.
  withConnectionOptions(group).hook("preAction", (_, command) => {
    for (const [option, value] of Object.entries(group.opts())) command.setOptionValue(option, value);
  });
  const name = ["<name>", "a workspace"] as const;
  withConnectionOptions(group.command("list"))
    .description("list the workspaces")
    .action(action(load, ({ list }) => list));
  withConnectionOptions(group.command("ls"))
    .description("list a workspace's files")
    .argument(...name)
    .argument("[path]", "a folder or a pattern in it")
    .option("-R, --recursive", "also list what the folders hold")
    .action(action(load, ({ ls }) => ls));
  withConnectionOptions(group.command("rm"))
    .description("remove files from a lasting workspace")
    .argument(...name)
    .argument("<path...>", "files, folders or patterns in it")
    .action(action(load, ({ rm }) => rm));
  withConnectionOptions(group.command("resize"))
    .description("give a workspace a larger claim")
    .argument(...name)
    .argument("<size>", "such as 100G", byteAmount)
    .action(action(load, ({ resize }) => resize));
  withConnectionOptions(group.command("delete"))
    .description("delete lasting workspaces, with all of their files")
    .argument("<name...>", name[1])
    .option("--force", "even if work uses it, or it has results that nobody has fetched")
    .action(action(load, ({ remove }) => remove));
}
