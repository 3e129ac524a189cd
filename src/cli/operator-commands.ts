import { type Command, Option } from "commander";
import { lazy } from "../commands.ts";
import { defaults } from "../install/settings.ts";
import { output, wholeNumber, withConnectionOptions } from "../terminal/options.ts";
import {
  clusterDomain,
  controllers,
  listenAddress,
  objectName,
  prometheusUrl,
  quantities,
  withControllerOptions,
  withIngressOptions,
} from "./options.ts";

/**
 * Adds the options that `install` passes on to `operator`. `leaseNamespace` describes the default of
 * `--lease-namespace`.
 */
function withOperatorOptions(command: Command, leaseNamespace: string): Command {
  return command
    .option(
      "--run-metrics <count>",
      "give up to this many repeating Calls and Batches metrics that name them",
      wholeNumber(0, 10_000),
    )
    .option(
      "--lease-namespace <name>",
      `where an operator for every namespace has its Lease, if not ${leaseNamespace}`,
      objectName,
    )
    .option(
      "--lease-seconds <seconds>",
      "how long a standby waits for a silent leader",
      wholeNumber(2, 3600),
      defaults.leaseSeconds,
    );
}

function resources(side: "requests" | "limits"): Option {
  const value = defaults.resources[side];
  const shown = Object.entries(value).map((entry) => entry.join("="));
  return new Option(`--${side} <resources>`, `the ${side} of each copy`)
    .argParser(quantities)
    .default(value, shown.join());
}

export function addOperatorCommands(program: Command): void {
  const loadInstall = (): Promise<typeof import("./install.ts")> => import("./install.ts");
  const namespaceHelp = `where the operator runs, if not ${defaults.namespace}`;
  withOperatorOptions(
    withControllerOptions(withConnectionOptions(program.command("operator"), "serve only this namespace")),
    `in ${defaults.namespace}`,
  )
    .description("run the controllers in the foreground")
    .addOption(controllers("the controllers to run"))
    .option("--listen <[host]:port>", "serve /healthz, /readyz and /metrics", listenAddress)
    .addOption(
      new Option("--log-level <level>", "the least level logged")
        .choices(["debug", "info", "warn", "error"])
        .default("info"),
    )
    .action(
      lazy(
        () => import("./operator.ts"),
        ({ operator }) => operator,
      ),
    );
  withIngressOptions(
    withOperatorOptions(withConnectionOptions(program.command("install"), namespaceHelp), "where it runs"),
  )
    .description("install or upgrade the CRDs and the operator")
    .option("--image <image>", "the operator's image")
    .addOption(
      new Option(
        "--crds-only",
        "install only the CRDs, the policies that guard them, and the users' roles",
      ).conflicts("image"),
    )
    .addOption(
      new Option(
        "--prepare",
        "install all but the operator itself for one namespace, whose admin can then use --operator-only",
      ).conflicts(["image", "crdsOnly"]),
    )
    .addOption(
      new Option(
        "--operator-only",
        "install only the operator, in a namespace that --prepare was run for",
      ).conflicts(["crdsOnly", "prepare", "takeOver"]),
    )
    .addOption(controllers("the controllers to install"))
    .option("--namespaced", "serve only the namespace that it runs in")
    .option("--replicas <count>", "how many copies run", wholeNumber(1, 10), defaults.replicas)
    .addOption(resources("requests"))
    .addOption(resources("limits"))
    .option("--image-pull-secret <name>", "a Secret for pulling the image", objectName)
    .addOption(clusterDomain())
    .addOption(prometheusUrl())
    .option(
      "--prometheus-token-secret <name>",
      "a Secret whose key token is a bearer token for it",
      objectName,
    )
    .option("--take-over", "replace a CRD that Muster did not install")
    .option(
      "--timeout <seconds>",
      "how long to wait for the operator to be ready; 0 does not wait",
      wholeNumber(0),
      120,
    )
    .option("--dry-run", "print the objects instead")
    .addOption(output().default("yaml"))
    .action(lazy(loadInstall, ({ install }) => install));
  withConnectionOptions(program.command("uninstall"), namespaceHelp)
    .description("remove the operator, and keep the CRDs and your objects")
    .option("--operator-only", "also keep its service account and roles, which --prepare made")
    .action(lazy(loadInstall, ({ uninstall }) => uninstall));
}
