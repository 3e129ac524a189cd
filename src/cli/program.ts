import { Argument, Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { lazy } from "../commands.ts";
import { extraImageNames } from "../sandbox/layout.ts";
import { output, wholeNumber } from "../terminal/options.ts";
import { addOperatorCommands } from "./operator-commands.ts";
import { clusterDomain, imageList } from "./options.ts";
import { addWorkCommands } from "./work-commands.ts";

function addSandboxCommands(program: Command): void {
  const sandbox = program.command("sandbox").description("manage a throw-away local cluster");
  const load = (): Promise<typeof import("./sandbox.ts")> => import("./sandbox.ts");
  const command = (name: string, description: string, parent = sandbox): Command =>
    parent.command(name).description(description).option("--name <name>", "which sandbox", "default");
  command("up", "boot it, unless it is up")
    .option("--dns-cache <seconds>", "cache DNS answers, missing names included", wholeNumber(0, 3600))
    .option(
      "--nodes <count>",
      "how many nodes; if more than one, each can be stopped; with 0, no pod runs",
      wholeNumber(0, 16),
    )
    .addOption(
      new Option("--ip-family <family>", "the addresses of its pods, nodes and Services").choices([
        "ipv4",
        "ipv6",
        "dual-ipv6-first",
      ]),
    )
    .option("--with <images>", `also build and add these images: ${extraImageNames.join(", ")}`, imageList)
    .option("--infinispan", "also build and add an image with Infinispan's server and CLI")
    .option("--operator", "also add an image with this build of Muster")
    .addOption(clusterDomain("its DNS domain, if not cluster.local"))
    .action(lazy(load, ({ up }) => up));
  command("down", "stop it, and remove all that it holds").action(lazy(load, ({ down }) => down));
  command("status", "show its files, images and nodes; exit 1 if it is not up")
    .addOption(output())
    .action(lazy(load, ({ status }) => status));
  command("env", "print shell exports for KUBECONFIG and a PATH with kubectl").action(
    lazy(load, ({ env }) => env),
  );
  command("load", "add the images of an archive")
    .argument("<archive>", "as `docker save` writes it")
    .action(lazy(load, (module) => module.load));
  const node = sandbox.command("node").description("switch the power of a node");
  command("stop", "cut its power: all that runs on it dies at once", node)
    .argument("<node>", "as `sandbox status` names it")
    .action(lazy(load, ({ stopNode }) => stopNode));
  command("start", "restore its power, and wait until it is ready", node)
    .argument("<node>", "as `sandbox status` names it")
    .action(lazy(load, ({ startNode }) => startNode));
}

function addCompletionCommands(program: Command): void {
  const load = (): Promise<typeof import("./completion.ts")> => import("./completion.ts");
  program
    .command("completion")
    .description("print a script that completes commands, flags and names in a shell")
    .addArgument(new Argument("<shell>", "the shell").choices(["bash", "zsh", "fish"]))
    .addHelpText(
      "after",
      "\nIn bash or zsh: source <(muster completion bash)\nIn fish:        muster completion fish | source",
    )
    .action(lazy(load, ({ completion }) => completion));
  program
    .command("__complete", { hidden: true })
    .argument("[words...]")
    .action(async (words: string[]) => (await load()).complete(program, words));
}

export function createProgram(): Command {
  const program = new Command("muster")
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride();
  addWorkCommands(program);
  program.commandsGroup("Set up:");
  addOperatorCommands(program);
  addSandboxCommands(program);
  addCompletionCommands(program);
  program.helpCommand(true);
  // Otherwise `--version` would be taken from among the arguments of a job's script.
  program.enablePositionalOptions();
  return program;
}
