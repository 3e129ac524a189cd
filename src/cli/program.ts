import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { extraImageNames } from "../sandbox/layout.ts";
import { lazy } from "./lazy.ts";
import { addOperatorCommands } from "./operator-commands.ts";
import {
  clusterDomain,
  imageList,
  output,
  wholeNumber,
  withConnectionOptions,
  withControllerOptions,
} from "./options.ts";

const files = ["<file...>", "manifests: files, folders, or - for standard input"] as const;
const target = ["<name>", "as NAME, or as KIND/NAME, such as call/backup"] as const;

function addWorkCommands(program: Command): void {
  withControllerOptions(withConnectionOptions(program.command("run")))
    .description("apply manifests, show progress and output, and exit with the work's exit code")
    .argument(...files)
    .option("--rm", "delete the work, and whatever else was created, at the end")
    .option("--timeout <seconds>", "stop waiting after this long", wholeNumber(1))
    .action(
      lazy(
        () => import("./run.ts"),
        ({ run }) => run,
      ),
    );
  program
    .command("validate")
    .description("check manifests, without a cluster")
    .argument(...files)
    .action(
      lazy(
        () => import("./validate.ts"),
        ({ validate }) => validate,
      ),
    );
  program
    .command("render")
    .description("print the objects that a manifest would be given, without a cluster")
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
  withConnectionOptions(program.command("status"))
    .description("list the work, or show one object, rank by rank or job by job")
    .argument("[name]", target[1])
    .option("-A, --all-namespaces", "list every namespace")
    .option("-w, --watch", "keep showing changes")
    .addOption(output())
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
    .option("--rank <index>", "the rank, if not the lead", wholeNumber(0))
    .option("-c, --container <name>", "a sidecar or init container")
    .option("--tail <lines>", "only the last lines", wholeNumber(0))
    .action(
      lazy(
        () => import("./logs.ts"),
        ({ logs }) => logs,
      ),
    );
  withConnectionOptions(program.command("shell"))
    .description("open a shell, or run a command, connected to the Flux instance")
    .argument("<name>", "a MiniCluster")
    .argument("[command...]", "the command, after --")
    .option("--rank <index>", "the rank, if not the lead", wholeNumber(0))
    .action(
      lazy(
        () => import("./shell.ts"),
        ({ shell }) => shell,
      ),
    );
}

function addSandboxCommands(program: Command): void {
  const sandbox = program.command("sandbox").description("manage a throw-away local cluster");
  const load = (): Promise<typeof import("./sandbox.ts")> => import("./sandbox.ts");
  const command = (name: string, description: string, parent = sandbox): Command =>
    parent.command(name).description(description).option("--name <name>", "which sandbox", "default");
  command("up", "boot it, unless it is up")
    .option("--dns-cache <seconds>", "cache DNS answers, missing names included", wholeNumber(0, 3600))
    .option("--nodes <count>", "how many nodes; if more than one, each can be stopped", wholeNumber(1, 16))
    .addOption(
      new Option("--ip-family <family>", "the addresses of its pods, nodes and Services").choices([
        "ipv4",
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

export function createProgram(): Command {
  const program = new Command("muster")
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride();
  addWorkCommands(program);
  addOperatorCommands(program);
  addSandboxCommands(program);
  return program;
}
